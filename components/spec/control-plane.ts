import { z } from "zod";
import { duration, extraArgs, featureGates, host, setOf, url } from "./fields";

const oidc = z.strictObject({
  issuerURL: url.describe("The provider's issuer, over HTTPS."),
  clientID: z.string().min(1).describe("The audience that tokens must have."),
  usernameClaim: z.string().min(1).default("sub").describe("The claim that names the user."),
  usernamePrefix: z.string().default("oidc:").describe("Put before user names, so that none can pass for a built-in one."),
  groupsClaim: z.string().min(1).optional().describe("The claim that lists the user's groups."),
  groupsPrefix: z.string().default("oidc:").describe("Put before group names."),
  requiredClaims: z.record(z.string(), z.string()).default({}).describe("Claims that tokens must have, with their values."),
  caBundle: z.string().optional().describe("Certificates, in PEM, that verify the provider. Default: the public authorities."),
});

export const apiServerSchema = z.strictObject({
  extraSANs: setOf(host).default([]).describe("More names and addresses for the serving certificate."),
  featureGates,
  extraArgs,
  oidc: oidc.optional(),
  auditPolicy: z.looseObject({ rules: z.array(z.looseObject({ level: z.enum(["None", "Metadata", "Request", "RequestResponse"]) })).min(1) })
    .optional().describe("An `audit.k8s.io/v1` Policy. Events go to the API server's standard output."),
  admissionPlugins: z.strictObject({
    enable: setOf(z.string()).default([]).describe("Plugins to turn on, beside the defaults and NodeRestriction."),
    disable: setOf(z.string()).default([]).describe("Plugins to turn off."),
  }).prefault({}),
  verifyKubelets: z.boolean().default(false).describe("Check kubelets' serving certificates. Something must approve their signing requests."),
});

export const controllerManagerSchema = z.strictObject({
  nodeCIDRMaskSize: z.int().optional().describe("Prefix length of each node's pod range; with dual-stack, of the IPv4 one. Default: 24, or 64 with IPv6 alone."),
  nodeCIDRMaskSizeIPv6: z.int().optional().describe("With dual-stack, the prefix length of each node's IPv6 pod range. Default: 64."),
  podEvictionTimeout: duration.default("2m").describe("How long pods stay on a node that is not ready."),
  nodeMonitorGracePeriod: duration.default("2m").describe("How long a node may be silent before it counts as not ready."),
  featureGates,
  extraArgs,
  horizontalPodAutoscaler: z.strictObject({
    syncPeriod: duration.default("30s").describe("How often replicas are recomputed."),
    tolerance: z.number().positive().default(0.1).describe("The least deviation from the target that scales."),
    downscaleStabilization: duration.default("5m").describe("How far back scaling down looks."),
    initialReadinessDelay: duration.default("30s").describe("How long after a pod's start readiness changes count as initial."),
    cpuInitializationPeriod: duration.default("5m").describe("How long after a pod's start its CPU samples may be skipped."),
  }).prefault({}),
});

export const schedulerSchema = z.strictObject({ featureGates, extraArgs });

export type ApiServerSpec = z.output<typeof apiServerSchema>;
export type ControllerManagerConfig = z.input<typeof controllerManagerSchema>;
export type ControllerManagerSpec = z.output<typeof controllerManagerSchema>;
export type SchedulerSpec = z.output<typeof schedulerSchema>;
