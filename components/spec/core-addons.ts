import { z } from "zod";
import { featureGates } from "./fields";
import type { ShootRule } from "./rule";

export const kubeProxySchema = z.strictObject({
  mode: z.enum(["iptables", "ipvs", "nftables"]).default("iptables").describe("How kube-proxy programs the nodes."),
  featureGates,
});

/** Keys of a shoot's `addons`. */
export const coreAddonFields = {
  networkPlugin: z.enum(["calico", "none"]).default("calico").describe("The pod network; `none` if you bring another."),
  nodeLocalDNS: z.strictObject({ enabled: z.boolean().default(false).describe("Cache DNS on every node.") }).prefault({}),
};

export const coreAddonRules: readonly ShootRule[] = [];
