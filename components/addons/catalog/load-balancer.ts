import { cidr, setOf, stringMap } from "../../spec/fields";
import type { Problem } from "../../spec/problems";
import type { AddonCluster, Settings } from "./addon";

export const loadBalancerFields = {
  loadBalancerSourceRanges: setOf(cidr)
    .default([])
    .describe("The ranges that may reach the load balancer. Default: all."),
  serviceAnnotations: stringMap
    .default({})
    .describe("Annotations of the LoadBalancer Service, for the cloud's controller."),
};

type LoadBalancer = Settings<typeof loadBalancerFields>;

export function isRestricted({ loadBalancerSourceRanges: ranges }: LoadBalancer): boolean {
  return ranges.length > 0 && !ranges.includes("0.0.0.0/0");
}

export function ignoredRanges(key: string, settings: LoadBalancer, { cloud }: AddonCluster): Problem[] {
  if (cloud !== "hetzner" || !isRestricted(settings)) return [];
  const message =
    "Hetzner's load balancers do not filter by source, so this one would be open to all; remove the ranges, and restrict access in its routes";
  return [{ path: `${key}.loadBalancerSourceRanges`, message, reads: ["cloud.provider"] }];
}
