import { z } from "zod";
import { minorOf } from "../../kubernetes/versions";
import { objectName, text } from "../../spec/fields";
import type { Manifest } from "../../spec/manifests";
import type { Problem } from "../../spec/problems";
import { type AddonCluster, defineAddon, type Settings, settingsOf } from "./addon";
import { gateway, HTTP_GATEWAY } from "./gateway";
import { isRestricted } from "./load-balancer";
import { INGRESS_CLASS, nginxIngress } from "./nginx-ingress";

const VERSION = "v1.21.1";
/** The oldest that its makers test. */
const OLDEST_MINOR = 33;
const NAMESPACE = "cert-manager";
const ISSUER_NAME = "letsencrypt";

const fields = {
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
};

const images = {
  certManagerController: `quay.io/jetstack/cert-manager-controller:${VERSION}`,
  certManagerWebhook: `quay.io/jetstack/cert-manager-webhook:${VERSION}`,
  certManagerCAInjector: `quay.io/jetstack/cert-manager-cainjector:${VERSION}`,
  certManagerACMESolver: `quay.io/jetstack/cert-manager-acmesolver:${VERSION}`,
};

/** Values are those of deploy/charts/cert-manager at v1.21.1. */
export const certManager = defineAddon({
  key: "certManager",
  description: "Run cert-manager.",
  fields,
  replaces: {
    kubeLego:
      "kube-lego is retired and cannot obtain certificates; write `certManager: {enabled: true, email: …}` instead",
  },
  namespace: NAMESPACE,
  images,
  containers: ["cert-manager-controller", "cert-manager-webhook", "cert-manager-cainjector"],
  problems,
  deferred,
  chart: { release: "cert-manager", repository: "https://charts.jetstack.io", chart: "cert-manager", version: VERSION },
  values(scope) {
    const { context } = scope;
    const pod = (name: keyof typeof images, container: string) => ({
      image: scope.imageParts(name),
      podAnnotations: context.podAnnotations,
      resources: context.resources?.[`cert-manager-${container}`] ?? { requests: { cpu: "10m", memory: "64Mi" } },
    });
    return {
      global: {
        priorityClassName: context.priorityClassName,
        imagePullSecrets: scope.pullSecrets,
        leaderElection: { namespace: NAMESPACE },
      },
      // Deleting the CRDs would delete every Certificate with them.
      crds: { enabled: true, keep: true },
      // It waits for the webhook, which a shoot with no nodes cannot start.
      startupapicheck: { enabled: false },
      // A flag, since a change of the chart's config file restarts nothing. Without the API's CRDs it would stop the controller.
      extraArgs: settingsOf(gateway, context).enabled ? ["--enable-gateway-api=true"] : [],
      ...pod("certManagerController", "controller"),
      webhook: pod("certManagerWebhook", "webhook"),
      cainjector: pod("certManagerCAInjector", "cainjector"),
      acmesolver: { image: scope.imageParts("certManagerACMESolver") },
    };
  },
});

function solvesByGateway({ solver, ingressClass }: Settings<typeof fields>, cluster: AddonCluster): boolean {
  if (solver) return solver === "gateway";
  return settingsOf(gateway, cluster).enabled && !settingsOf(nginxIngress, cluster).enabled && !ingressClass;
}

/** The ClusterIssuer that an e-mail address asks for, if there is one. */
function deferred(settings: Settings<typeof fields>, cluster: AddonCluster): Manifest[] {
  const { email, staging, ingressClass } = settings;
  if (!email) return [];
  const ingressClassName = ingressClass ?? (settingsOf(nginxIngress, cluster).enabled ? INGRESS_CLASS : undefined);
  const http01 = solvesByGateway(settings, cluster)
    ? { gatewayHTTPRoute: { parentRefs: [{ kind: "Gateway", ...HTTP_GATEWAY }] } }
    : { ingress: { ingressClassName } };
  const suffix = staging ? "-staging" : "";
  const acme = {
    email,
    server: `https://acme${suffix}-v02.api.letsencrypt.org/directory`,
    privateKeySecretRef: { name: `${ISSUER_NAME}${suffix}-account` },
    solvers: [{ http01 }],
  };
  return [{ apiVersion: "cert-manager.io/v1", kind: "ClusterIssuer", metadata: { name: ISSUER_NAME }, spec: { acme } }];
}

function* problems(settings: Settings<typeof fields>, cluster: AddonCluster): Iterable<Problem> {
  if (minorOf(cluster.version) < OLDEST_MINOR) {
    const message = `cert-manager is tested from Kubernetes 1.${OLDEST_MINOR}, and the shoot has ${cluster.version}; upgrade it`;
    yield { path: "certManager.enabled", message, warning: true, reads: ["version"] };
  }
  if (settings.email) return yield* solverProblems(settings, cluster);
  const message = "configures an issuer, and there is none without `email`; add an address";
  for (const key of ["staging", "solver", "ingressClass"] as const)
    if (settings[key]) yield { path: `certManager.${key}`, message, reads: ["addons.certManager.email"] };
}

function* solverProblems(settings: Settings<typeof fields>, cluster: AddonCluster): Iterable<Problem> {
  const byGateway = solvesByGateway(settings, cluster);
  const addon = byGateway ? gateway : nginxIngress;
  const solver = settingsOf<typeof gateway.fields>(addon, cluster);
  if (solver.enabled && isRestricted(solver)) {
    const message =
      "keeps out Let's Encrypt, whose challenges come from any address; remove the ranges, or bring a DNS issuer";
    yield { path: `${addon.key}.loadBalancerSourceRanges`, message, warning: true };
  }
  if (byGateway && settings.ingressClass) {
    yield { path: "certManager.ingressClass", message: "has no meaning with solver `gateway`; remove one of the two" };
  } else if (byGateway && !solver.enabled) {
    const message = "is `gateway`, but that addon is off; set addons.gateway.enabled, or choose `ingress`";
    yield { path: "certManager.solver", message, reads: ["addons.gateway"] };
  } else if (!solver.enabled && !settings.ingressClass) {
    const message =
      "challenges go to the cluster's default IngressClass, and no addon provides one; turn on addons.gateway, or set `ingressClass`";
    yield { path: "certManager", message, warning: true, reads: ["addons.gateway", "addons.nginxIngress"] };
  }
}
