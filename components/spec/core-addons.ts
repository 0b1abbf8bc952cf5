import { z } from "zod";
import { primaryFamily, rangeList, rangeOf } from "../kubernetes/addresses";
import { minorOf } from "../kubernetes/versions";
import { featureGates, objectName, ranges, version } from "./fields";
import type { Problem } from "./problems";

export const kubeProxySchema = z.strictObject({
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
type Rule = (shoot: CoreAddonsSpec, context: { readonly path: string }) => Problem[];

const NFTABLES_SINCE = 31;
const IPVS_DEPRECATED_SINCE = 35;

const proxyModeRule: Rule = ({ version: kubernetes, kubeProxy }, { path }) => {
  const at = { path: `${path}.kubeProxy.mode`, reads: [`${path}.version`, `${path}.kubeProxy.featureGates`] };
  if (
    kubeProxy.mode === "nftables" &&
    minorOf(kubernetes) < NFTABLES_SINCE &&
    !kubeProxy.featureGates.NFTablesProxyMode
  ) {
    return [
      {
        ...at,
        message: `nftables is alpha in ${kubernetes}; use iptables, or set kubeProxy.featureGates.NFTablesProxyMode: true`,
      },
    ];
  }
  if (kubeProxy.mode === "ipvs" && minorOf(kubernetes) >= IPVS_DEPRECATED_SINCE) {
    return [
      {
        ...at,
        message: `ipvs is deprecated from Kubernetes 1.${IPVS_DEPRECATED_SINCE}; move to nftables`,
        warning: true,
      },
    ];
  }
  return [];
};

const encapsulationRule: Rule = (shoot, { path }) => {
  const encapsulation = podEncapsulation(shoot);
  const at = {
    path: `${path}.addons.calico.encapsulation`,
    reads: [`${path}.networks.pods`, `${path}.cloud.provider`],
  };
  if (encapsulation === "none" && shoot.cloud.provider === "none") {
    return [
      {
        ...at,
        message:
          "none needs a route to every node's pod range, and there is no cloud to make them; add them yourself, or use vxlan",
        warning: true,
      },
    ];
  }
  if (encapsulation !== "ipip") return [];
  if (shoot.cloud.provider === "azure")
    return [{ ...at, message: "Azure's networks drop ipip packets; use vxlan or none" }];
  const ipv6 = rangeList(shoot.networks.pods).find((range) => rangeOf(range).family === "IPv6");
  return ipv6 ? [{ ...at, message: `ipip cannot carry the IPv6 pod range ${ipv6}; use vxlan` }] : [];
};

const coreDNSRule: Rule = (
  {
    addons: {
      coreDNS: { minReplicas, maxReplicas },
    },
  },
  { path },
) =>
  minReplicas <= maxReplicas
    ? []
    : [
        {
          path: `${path}.addons.coreDNS.maxReplicas`,
          message: `${maxReplicas} is below minReplicas (${minReplicas}); raise it to at least that`,
          reads: [`${path}.addons.coreDNS.minReplicas`],
        },
      ];

const nodeLocalDNSRule: Rule = ({ addons, kubeProxy, networks }, { path }) =>
  addons.nodeLocalDNS.enabled && kubeProxy.mode === "ipvs" && primaryFamily(networks.services) === "IPv6"
    ? [
        {
          path: `${path}.addons.nodeLocalDNS.enabled`,
          message:
            "with ipvs the cache listens on an IPv4 address, and this shoot's DNS is IPv6; set kubeProxy.mode to iptables or nftables",
          reads: [`${path}.networks.services`],
        },
      ]
    : [];

export const coreAddonRules: readonly Rule[] = [proxyModeRule, encapsulationRule, coreDNSRule, nodeLocalDNSRule];
