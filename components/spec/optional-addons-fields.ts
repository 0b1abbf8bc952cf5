import { z } from "zod";
import { cidr, objectName, setOf, stringMap, text } from "./fields";
import { chartRepository, ownAddonFields } from "./optional-addons-own";

const BASE_ROLE = /^arn:[\w-]+:iam::\d{12}:role\/[\w./-]*$/;

const enabled = (description: string) => z.boolean().default(false).describe(description);

const loadBalancer = {
  loadBalancerSourceRanges: setOf(cidr)
    .default([])
    .describe("The ranges that may reach the load balancer. Default: all."),
  serviceAnnotations: stringMap
    .default({})
    .describe("Annotations of the LoadBalancer Service, for the cloud's controller."),
};

const nginxIngress = z.strictObject({
  enabled: enabled("Run ingress-nginx, which is retired. Its successor is `gateway`."),
  ...loadBalancer,
  shootIsSeed: z
    .boolean()
    .default(false)
    .describe("This shoot is itself a seed: limit the controller to 500m and 1024Mi, not 2 CPUs and 800Mi."),
});

const certManager = z.strictObject({
  enabled: enabled("Run cert-manager."),
  email: text((value) => z.regexes.email.test(value), "is not an e-mail address; write one such as ops@example.com")
    .optional()
    .describe("The contact of a Let's Encrypt account. With it, ClusterIssuer `letsencrypt` is created."),
  staging: z
    .boolean()
    .default(false)
    .describe("Use Let's Encrypt's staging service, whose certificates no browser trusts."),
  solver: z
    .enum(["ingress", "gateway"])
    .optional()
    .describe(
      "What answers HTTP challenges. Default: `ingress`, or `gateway` if that addon is on and there is no `nginxIngress` or `ingressClass`.",
    ),
  ingressClass: objectName
    .optional()
    .describe(
      "The IngressClass that answers them. Default: `nginx` with `nginxIngress`, else the cluster's default class.",
    ),
});

const kube2iam = z.strictObject({
  enabled: enabled("Give pods the AWS role that their `iam.amazonaws.com/role` annotation names."),
  baseRoleARN: text(
    (value) => BASE_ROLE.test(value),
    "is not a base role; write one such as arn:aws:iam::123456789012:role/",
  )
    .optional()
    .describe("What precedes a role's name. Default: that of the node's own account."),
  hostInterface: text(
    (value) => /^[\w.-]{1,14}[\w+]$/.test(value),
    "is not an interface; write one such as lxc+ or cni0",
  )
    .optional()
    .describe("The nodes' interfaces that pod traffic arrives on. Default: `cali+` with Calico."),
  namespaceRestrictions: z
    .boolean()
    .default(true)
    .describe("Allow a pod only the roles in its namespace's `iam.amazonaws.com/allowed-roles` annotation."),
});

/** Keys of a shoot's `addons`. */
export const optionalAddonFields = {
  gateway: z
    .strictObject({ enabled: enabled("Run Envoy Gateway, a Gateway API controller."), ...loadBalancer })
    .prefault({}),
  nginxIngress: nginxIngress.prefault({}),
  certManager: certManager.prefault({}),
  kubeLego: z
    .never({
      error:
        "kube-lego is retired and cannot obtain certificates; write `certManager: {enabled: true, email: …}` instead",
    })
    .optional()
    .describe("Refused: use `certManager`."),
  headlamp: z.strictObject({ enabled: enabled("Run Headlamp, a web interface with token login.") }).prefault({}),
  kubernetesDashboard: z
    .strictObject({ enabled: enabled("Run the Kubernetes Dashboard, which is retired. Its successor is `headlamp`.") })
    .prefault({}),
  kube2iam: kube2iam.prefault({}),
  ...ownAddonFields,
  chartRepository: chartRepository
    .optional()
    .describe("A mirror, `https://…` or `oci://…`, that replaces the repository of every chart that Seedbed pins."),
};

export const optionalAddonsSchema = z.strictObject(optionalAddonFields);

export type OptionalAddonsConfig = z.input<typeof optionalAddonsSchema>;
export type OptionalAddonsSpec = z.output<typeof optionalAddonsSchema>;
