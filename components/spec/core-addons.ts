import { z } from "zod";
import { BITS, primaryFamily, rangeOf } from "../kubernetes/addresses";
import { minorOf } from "../kubernetes/versions";
import { featureGates, objectName, ranges, version } from "./fields";
import { kubeletProblems, kubeletSchema } from "./kubelet";
import type { Problem } from "./problems";
import { type Verdicts, verdictsOn } from "./rule";

export const kubeProxySchema = z.strictObject({
  enabled: z
    .boolean()
    .optional()
    .describe("With false, a network plugin of your own must serve Services. Default: true."),
  mode: z.enum(["iptables", "ipvs", "nftables"]).default("iptables").describe("How kube-proxy programs the nodes."),
  featureGates,
  conntrackMaxPerCore: z
    .int()
    .min(0)
    .max(2 ** 24)
    .default(524288)
    .describe(
      "Connections that a node tracks for each core. 0 leaves the kernel's limit alone, as nodes that are containers need.",
    ),
});

const toggle = (what: string, enabled: boolean) =>
  z.strictObject({ enabled: z.boolean().default(enabled).describe(what) }).prefault({});

/** Keys of a shoot's `addons`. */
export const coreAddonFields = {
  networkPlugin: z.enum(["calico", "none"]).default("calico").describe("The pod network; `none` if you bring another."),
  calico: z
    .strictObject({
      encapsulation: z
        .enum(["vxlan", "ipip", "none"])
        .optional()
        .describe(
          "How pod traffic crosses nodes; `none` leaves it to the cloud's routes. Default: `vxlan`. It cannot change later.",
        ),
      typha: z
        .strictObject({
          enabled: z
            .boolean()
            .default(false)
            .describe("Put a cache between Calico's node agents and the API. It pays from about 50 nodes."),
          replicas: z.int().min(1).default(2).describe("Typha's pods, each on a node of its own."),
        })
        .prefault({}),
    })
    .prefault({}),
  coreDNS: z
    .strictObject({
      enabled: z
        .boolean()
        .optional()
        .describe(
          "With false, a DNS server of your own must have the tenth address of the service range. Default: true.",
        ),
      minReplicas: z.int().min(1).default(2).describe("The fewest CoreDNS pods."),
      maxReplicas: z.int().min(1).default(5).describe("The most CoreDNS pods that load scales it to."),
    })
    .prefault({}),
  nodeLocalDNS: toggle("Cache DNS on every node.", false),
  metricsServer: toggle("Serve the resource metrics that `kubectl top` and pod autoscalers read.", true),
  nodeExporter: toggle("Serve each node's metrics for Prometheus, on its port 16909.", true),
  blackboxExporter: toggle("Let Prometheus probe the API from inside the shoot.", true),
};

/** The part of a shoot that decides its core addons. */
export const coreAddonsSchema = z.strictObject({
  version,
  networks: z.strictObject({ pods: ranges, services: ranges, nodes: ranges.optional() }),
  clusterDomain: objectName.default("cluster.local"),
  cloud: z.object({ provider: z.string(), network: z.unknown().optional() }).default({ provider: "none" }),
  kubeProxy: kubeProxySchema.prefault({}),
  kubelet: kubeletSchema.optional(),
  addons: z.strictObject(coreAddonFields).prefault({}),
});

export type CoreAddonsConfig = z.input<typeof coreAddonsSchema>;
export type CoreAddonsSpec = z.output<typeof coreAddonsSchema>;
export type Encapsulation = NonNullable<CoreAddonsSpec["addons"]["calico"]["encapsulation"]>;

type PodNetwork = Pick<CoreAddonsSpec, "addons">;

/** How Calico carries pod traffic between nodes; undefined without Calico. */
export function podEncapsulation({ addons }: PodNetwork): Encapsulation | undefined {
  if (addons.networkPlugin !== "calico") return undefined;
  return addons.calico.encapsulation ?? "vxlan";
}

/** Whether the cloud must route each node's pod range to it. */
export function usesCloudRoutes(shoot: PodNetwork): boolean {
  return podEncapsulation(shoot) === "none";
}

/** A ShootRule that needs no more of a shoot than the core addons do, so that `CoreAddons` can apply it too. */
type Rule = (shoot: CoreAddonsSpec & { readonly workerless?: boolean }, verdicts: Verdicts) => Iterable<Problem>;

const NFTABLES_SINCE = 31;
const IPVS_DEPRECATED_SINCE = 35;

const proxyModeRule: Rule = function* ({ version: kubernetes, kubeProxy }, { error, warning }) {
  const [minor, reads] = [minorOf(kubernetes), ["version", "kubeProxy.featureGates"]];
  if (kubeProxy.mode === "nftables" && minor < NFTABLES_SINCE && !kubeProxy.featureGates.NFTablesProxyMode) {
    const message = `nftables is alpha in ${kubernetes}; use iptables, or set kubeProxy.featureGates.NFTablesProxyMode: true`;
    yield error("kubeProxy.mode", message, ...reads);
  }
  if (kubeProxy.mode === "ipvs" && minor >= IPVS_DEPRECATED_SINCE) {
    const message = `ipvs is deprecated from Kubernetes 1.${IPVS_DEPRECATED_SINCE}; move to nftables`;
    yield warning("kubeProxy.mode", message, ...reads);
  }
};

const encapsulationRule: Rule = (shoot, { error, warning }) => {
  const [encapsulation, { provider }] = [podEncapsulation(shoot), shoot.cloud];
  const [key, reads] = ["addons.calico.encapsulation", ["networks.pods", "cloud.provider"]];
  if (encapsulation === "none" && provider === "none") {
    const message =
      "none needs a route to every node's pod range, and there is no cloud to make them; add them yourself, or use vxlan";
    return [warning(key, message, ...reads)];
  }
  if (encapsulation !== "ipip") return [];
  if (provider === "azure") return [error(key, "Azure's networks drop ipip packets; use vxlan or none", ...reads)];
  const ipv6 = shoot.networks.pods.find((range) => rangeOf(range).family === "IPv6");
  return ipv6 ? [error(key, `ipip cannot carry the IPv6 pod range ${ipv6}; use vxlan`, ...reads)] : [];
};

const coreDNSRule: Rule = function* ({ addons }, { error }) {
  const { minReplicas, maxReplicas } = addons.coreDNS;
  const message = `${maxReplicas} is below minReplicas (${minReplicas}); raise it to at least that`;
  if (maxReplicas < minReplicas) yield error("addons.coreDNS.maxReplicas", message, "addons.coreDNS.minReplicas");
};

const nodeLocalDNSRule: Rule = function* ({ addons, kubeProxy, networks }, { error }) {
  const message =
    "with ipvs the cache listens on an IPv4 address, and this shoot's DNS is IPv6; set kubeProxy.mode to iptables or nftables";
  if (addons.nodeLocalDNS.enabled && kubeProxy.mode === "ipvs" && primaryFamily(networks.services) === "IPv6")
    yield error("addons.nodeLocalDNS.enabled", message, "networks.services");
};

const servicesRule: Rule = function* ({ addons, kubeProxy, workerless }, { error }) {
  if (workerless || kubeProxy.enabled !== false) return;
  if (addons.networkPlugin === "calico") {
    const message =
      "false leaves nothing to serve Services, which Calico needs to start; set addons.networkPlugin: none, and bring a plugin that replaces kube-proxy";
    yield error("kubeProxy.enabled", message, "addons.networkPlugin");
  }
  if (addons.nodeLocalDNS.enabled)
    yield error(
      "addons.nodeLocalDNS.enabled",
      "takes its traffic from kube-proxy, which is off; turn it off too",
      "kubeProxy.enabled",
    );
};

/** Calico hands out addresses in blocks of 64. */
const BLOCK_BITS = 6;

const blockRule: Rule = function* (shoot, { error }) {
  if (shoot.workerless || (podEncapsulation(shoot) ?? "none") === "none") return;
  for (const cidr of shoot.networks.pods) {
    const { family, prefix } = rangeOf(cidr);
    const longest = BITS[family] - BLOCK_BITS;
    if (prefix > longest)
      yield error(
        "networks.pods",
        `${cidr} is smaller than one of Calico's blocks; use a /${longest} or a larger range`,
        "addons",
      );
  }
};

const kubeletRule: Rule = ({ kubelet = {}, version: kubernetes }, verdicts) =>
  kubeletProblems("kubelet", kubelet, kubernetes, verdicts);

export const coreAddonRules = [
  proxyModeRule,
  servicesRule,
  encapsulationRule,
  blockRule,
  coreDNSRule,
  nodeLocalDNSRule,
  kubeletRule,
].map((rule) => (shoot: CoreAddonsSpec, { path }: Pick<Verdicts, "path">): Problem[] => [
  ...rule(shoot, verdictsOn(path)),
]);
