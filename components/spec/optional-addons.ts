import { minorOf } from "../kubernetes/versions";
import type { OptionalAddonsSpec } from "./optional-addons-fields";
import { ownAddonProblems, under } from "./optional-addons-own";
import type { Problem } from "./problems";
import type { ShootRule } from "./rule";

export { optionalAddonFields } from "./optional-addons-fields";

/** The addons that Seedbed brings. Each runs pods. */
const OPTIONAL_ADDONS = [
  "gateway",
  "nginxIngress",
  "certManager",
  "headlamp",
  "kubernetesDashboard",
  "kube2iam",
] as const;
export type OptionalAddonName = (typeof OPTIONAL_ADDONS)[number];

export const RELEASE_NAMES = { gateway: "envoy-gateway", certManager: "cert-manager", headlamp: "headlamp" } as const;
export const ISSUER_NAME = "letsencrypt";

const RETIRED = [
  { addon: "nginxIngress", product: "ingress-nginx", newestMinor: 35, successor: "gateway" },
  { addon: "kubernetesDashboard", product: "the Kubernetes Dashboard", newestMinor: 34, successor: "headlamp" },
] as const;

/** The oldest minor that the makers of the pinned Envoy Gateway and cert-manager test. */
const OLDEST_TESTED_MINOR = 33;

/** What the addons need to know of their cluster. */
export interface AddonCluster {
  readonly version: string;
  /** A provider's name, or `none`. */
  readonly cloud: string;
  readonly networkPlugin: string;
  readonly workerless: boolean;
  readonly credentials: Readonly<Record<string, unknown>>;
}

export const optionalAddonRules: readonly ShootRule[] = [
  ({ addons, version, cloud, workerless }, { path, credentials }) =>
    optionalAddonProblems(
      addons,
      { version, cloud: cloud.provider, networkPlugin: addons.networkPlugin, workerless, credentials },
      path,
    ),
];

export function hasOptionalAddons(addons: OptionalAddonsSpec): boolean {
  const { charts, manifests, deferredManifests } = addons;
  return (
    OPTIONAL_ADDONS.some((name) => addons[name].enabled) ||
    charts.length + manifests.length + deferredManifests.length > 0
  );
}

export function solverOf({ certManager, gateway, nginxIngress }: OptionalAddonsSpec): "ingress" | "gateway" {
  return (
    certManager.solver ??
    (gateway.enabled && !nginxIngress.enabled && !certManager.ingressClass ? "gateway" : "ingress")
  );
}

/** `path` is the shoot's, and begins that of each problem. */
export function optionalAddonProblems(addons: OptionalAddonsSpec, cluster: AddonCluster, path: string): Problem[] {
  const own = ownAddonProblems(addons, {
    credentials: cluster.credentials,
    releases: Object.entries(RELEASE_NAMES)
      .filter(([addon]) => addons[addon as OptionalAddonName].enabled)
      .map(([, release]) => release),
    deferred: hasIssuer(addons) ? [`clusterissuer.cert-manager.io/default/${ISSUER_NAME}`] : [],
  });
  const checks = cluster.workerless
    ? [withoutNodes]
    : [versionProblems, rangeProblems, issuerProblems, kube2iamProblems];
  const problems = under(`${path}.addons`, [...checks.flatMap((check) => check(addons, cluster)), ...own]);
  return problems.map((problem) => ({ ...problem, reads: problem.reads?.map((read) => `${path}.${read}`) }));
}

function hasIssuer({ certManager }: OptionalAddonsSpec): boolean {
  return certManager.enabled && certManager.email !== undefined;
}

function withoutNodes(addons: OptionalAddonsSpec): Problem[] {
  const running = OPTIONAL_ADDONS.filter((name) => addons[name].enabled).map((name) => ({
    path: `${name}.enabled`,
    message: "needs nodes, and the shoot is workerless; turn one of the two off",
  }));
  if (addons.deferredManifests.length === 0) return running;
  return [
    ...running,
    {
      path: "deferredManifests",
      message: "needs a node for its Job, and the shoot is workerless; move the objects to `manifests`",
    },
  ];
}

function versionProblems(addons: OptionalAddonsSpec, { version }: AddonCluster): Problem[] {
  const [minor, reads] = [minorOf(version), ["version"]];
  const problems: Problem[] = RETIRED.filter(({ addon }) => addons[addon].enabled).map(
    ({ addon, product, newestMinor, successor }) => {
      const warning = minor <= newestMinor;
      const state = warning
        ? "is retired and gets no security fixes"
        : `is retired and does not run on Kubernetes ${version}, only up to 1.${newestMinor}`;
      return { path: `${addon}.enabled`, message: `${product} ${state}; move to addons.${successor}`, warning, reads };
    },
  );
  if (minor >= OLDEST_TESTED_MINOR) return problems;
  const oldest = `Kubernetes 1.${OLDEST_TESTED_MINOR}, and the shoot has ${version}`;
  if (addons.gateway.enabled) {
    problems.push({
      path: "gateway.enabled",
      message: `Envoy Gateway needs ${oldest}; upgrade it, or use addons.nginxIngress until then`,
      reads,
    });
  }
  if (addons.certManager.enabled) {
    problems.push({
      path: "certManager.enabled",
      message: `cert-manager is tested from ${oldest}; upgrade it`,
      warning: true,
      reads,
    });
  }
  return problems;
}

function rangeProblems(addons: OptionalAddonsSpec, { cloud }: AddonCluster): Problem[] {
  const solving = hasIssuer(addons) && (solverOf(addons) === "gateway" ? "gateway" : "nginxIngress");
  return (["gateway", "nginxIngress"] as const).flatMap((addon) => {
    const { enabled, loadBalancerSourceRanges: ranges } = addons[addon];
    if (!enabled || ranges.length === 0 || ranges.includes("0.0.0.0/0")) return [];
    const warn = (message: string) => [{ path: `${addon}.loadBalancerSourceRanges`, message, warning: true }];
    if (cloud === "hetzner")
      return warn(
        "Hetzner's load balancers do not filter by source, so this one is open to all; restrict access in its routes",
      );
    return addon === solving
      ? warn(
          "keeps out Let's Encrypt, whose challenges come from any address; remove the ranges, or bring a DNS issuer",
        )
      : [];
  });
}

function issuerProblems(addons: OptionalAddonsSpec): Problem[] {
  const { certManager, gateway, nginxIngress } = addons;
  if (!certManager.enabled) return [];
  if (!hasIssuer(addons)) {
    const reads = ["addons.certManager.email"];
    return (["staging", "solver", "ingressClass"] as const)
      .filter((key) => certManager[key])
      .map((key) => ({
        path: `certManager.${key}`,
        message: "configures an issuer, and there is none without `email`; add an address",
        reads,
      }));
  }
  if (solverOf(addons) === "gateway") {
    if (certManager.ingressClass)
      return [
        { path: "certManager.ingressClass", message: "has no meaning with solver `gateway`; remove one of the two" },
      ];
    const message = "is `gateway`, but that addon is off; set addons.gateway.enabled, or choose `ingress`";
    return gateway.enabled ? [] : [{ path: "certManager.solver", message, reads: ["addons.gateway"] }];
  }
  if (nginxIngress.enabled || certManager.ingressClass) return [];
  const message =
    "challenges go to the cluster's default IngressClass, and no addon provides one; turn on addons.gateway, or set `ingressClass`";
  return [{ path: "certManager", message, warning: true, reads: ["addons.gateway", "addons.nginxIngress"] }];
}

function kube2iamProblems({ kube2iam }: OptionalAddonsSpec, { cloud, networkPlugin }: AddonCluster): Problem[] {
  if (!kube2iam.enabled) return [];
  if (cloud !== "aws") {
    return [
      {
        path: "kube2iam.enabled",
        message: `hands out AWS roles, and the cloud provider is ${cloud}; turn it off`,
        reads: ["cloud.provider"],
      },
    ];
  }
  if (networkPlugin === "calico" || kube2iam.hostInterface) return [];
  return [
    {
      path: "kube2iam.hostInterface",
      message: "is missing; without Calico, name your network plugin's interface, such as lxc+ for Cilium",
    },
  ];
}
