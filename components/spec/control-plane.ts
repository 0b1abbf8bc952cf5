import { z } from "zod";
import { parseDuration } from "../kubernetes/units";
import { auditPolicySchema } from "./audit-policy";
import { certificateBundle, duration, featureGates, setOf, subjectName, text } from "./fields";
import { extraArgsOf } from "./managed-flags";

function isIssuer(value: string): boolean {
  return /^https:\/\/[^\s@?#/][^\s@?#]*$/.test(value) && URL.canParse(value);
}

const prefix = text(
  (value) => !value.startsWith("system:"),
  "would let a login pass for one of Kubernetes' own; choose another prefix, such as oidc:",
);
const period = text(
  (value) => (parseDuration(value) ?? 0) >= 1,
  "is not a duration of at least 1s; use h, m and s, such as 90s or 5m",
);
const pluginName = text(/^[A-Za-z0-9]+$/, "is not the name of one plugin; give each its own entry");

const oidc = z.strictObject({
  issuerURL: text(isIssuer, "is not an issuer; write an https:// URL with no user, query or fragment").describe(
    "The provider's issuer, over HTTPS.",
  ),
  clientID: z.string().min(1).describe("The audience that tokens must have."),
  usernameClaim: z.string().min(1).default("sub").describe("The claim that names the user."),
  usernamePrefix: prefix.default("oidc:").describe("Put before user names, so that none can pass for a built-in one."),
  groupsClaim: z.string().min(1).optional().describe("The claim that lists the user's groups."),
  groupsPrefix: prefix.default("oidc:").describe("Put before group names."),
  requiredClaims: z
    .record(z.string().min(1), z.string())
    .default({})
    .describe("Claims that tokens must have, with their values."),
  caBundle: certificateBundle
    .optional()
    .describe("Certificates, in PEM, that verify the provider. Default: the public authorities."),
});

export const apiServerSchema = z.strictObject({
  extraSANs: setOf(subjectName).default([]).describe("More names and addresses for the serving certificate."),
  featureGates,
  extraArgs: extraArgsOf("kube-apiserver"),
  oidc: oidc.optional().describe("Lets users log in through an OpenID Connect provider."),
  auditPolicy: auditPolicySchema
    .optional()
    .describe("An `audit.k8s.io/v1` Policy. Events go to the API server's standard output."),
  admissionPlugins: z
    .strictObject({
      enable: setOf(pluginName).default([]).describe("Plugins to turn on, beside the defaults and NodeRestriction."),
      disable: setOf(pluginName).default([]).describe("Plugins to turn off."),
    })
    .prefault({})
    .describe("Changes to the version's default plugins."),
  verifyKubelets: z
    .boolean()
    .default(false)
    .describe("Check kubelets' serving certificates. Something must approve their signing requests."),
});

const maskSize = z.int().min(1).max(128).optional();

export const controllerManagerSchema = z.strictObject({
  nodeCIDRMaskSize: maskSize.describe(
    "Prefix length of each node's pod range; with dual-stack, of the IPv4 one. Default: 24, or 64 with IPv6 alone.",
  ),
  nodeCIDRMaskSizeIPv6: maskSize.describe(
    "With dual-stack, the prefix length of each node's IPv6 pod range. Default: 64.",
  ),
  podEvictionTimeout: duration.default("2m").describe("How long pods stay on a node that is not ready."),
  nodeMonitorGracePeriod: duration
    .default("2m")
    .describe("How long a node may be silent before it counts as not ready."),
  featureGates,
  extraArgs: extraArgsOf("kube-controller-manager"),
  horizontalPodAutoscaler: z
    .strictObject({
      syncPeriod: period.default("30s").describe("How often replicas are recomputed."),
      tolerance: z.number().positive().default(0.1).describe("The least deviation from the target that scales."),
      downscaleStabilization: period.default("5m").describe("How far back scaling down looks."),
      initialReadinessDelay: duration
        .default("30s")
        .describe("How long after a pod's start readiness changes count as initial."),
      cpuInitializationPeriod: period
        .default("5m")
        .describe("How long after a pod's start its CPU samples may be skipped."),
    })
    .prefault({})
    .describe("How HorizontalPodAutoscalers scale."),
});

export const schedulerSchema = z.strictObject({ featureGates, extraArgs: extraArgsOf("kube-scheduler") });

export type ApiServerSpec = z.output<typeof apiServerSchema>;
export type ControllerManagerConfig = z.input<typeof controllerManagerSchema>;
export type ControllerManagerSpec = z.output<typeof controllerManagerSchema>;
export type SchedulerSpec = z.output<typeof schedulerSchema>;
