import { z } from "zod";
import {
  BITS,
  type Family,
  formatRange,
  overlaps,
  type Range,
  rangeList,
  rangeOf,
  type Ranges,
} from "../kubernetes/addresses";
import { minorOf } from "../kubernetes/versions";
import { ranges } from "./fields";
import type { Problem } from "./problems";
import type { ShootRule } from "./rule";
import type { ShootSpec } from "./shoot";

export const networksSchema = z.strictObject({
  pods: ranges.default("100.96.0.0/11").describe("The pod range, or one for each IP family. It cannot change later."),
  services: ranges
    .default("100.64.0.0/13")
    .describe("The service range, or one for each IP family. It cannot change later."),
  nodes: ranges.optional().describe("The range of the nodes' own addresses."),
});

/** The ranges of one field. */
export interface Network {
  readonly path: string;
  readonly ranges: readonly Range[];
}

export function networksOf(
  path: string,
  block: Partial<Record<"pods" | "services" | "nodes", Ranges>>,
): Record<"pods" | "services" | "nodes", Network> {
  const network = (key: keyof typeof block) => ({
    path: `${path}.networks.${key}`,
    ranges: rangeList(block[key] ?? []).map(rangeOf),
  });
  return { pods: network("pods"), services: network("services"), nodes: network("nodes") };
}

export function overlapProblems(
  network: Network,
  other: Network,
  remedy = "choose ranges that do not overlap",
): Problem[] {
  return network.ranges.flatMap((range) =>
    other.ranges
      .filter((candidate) => overlaps(range, candidate))
      .map((candidate) => ({
        path: network.path,
        message: `${formatRange(range)} overlaps ${other.path} (${formatRange(candidate)}); ${remedy}`,
        reads: [other.path],
      })),
  );
}

const RESERVED = Object.entries({
  unspecified: ["0.0.0.0/8", "::/128"],
  loopback: ["127.0.0.0/8", "::1/128"],
  "link-local": ["169.254.0.0/16", "fe80::/10"],
  multicast: ["224.0.0.0/4", "ff00::/8"],
}).map(([kind, list]) => ({ path: `the ${kind} addresses`, ranges: list.map(rangeOf) }));

const noOverlaps: ShootRule = (shoot, { path }) => {
  const { pods, services, nodes } = networksOf(path, shoot.networks);
  const reserved = (network: Network) =>
    RESERVED.flatMap((other) => overlapProblems(network, other, "choose a private range")).slice(0, 1);
  return [
    ...overlapProblems(services, pods),
    ...overlapProblems(nodes, pods),
    ...overlapProblems(nodes, services),
    ...[pods, services, nodes].flatMap(reserved),
  ];
};

const sameFamilies: ShootRule = (shoot, { path }) => {
  const { pods, services } = networksOf(path, shoot.networks);
  const families = (network: Network) => network.ranges.map(({ family }) => family).join(" then ");
  if (families(pods) === families(services)) return [];
  const described = (network: Network) => `${network.ranges.map(formatRange).join(", ")} is ${families(network)}`;
  return [
    {
      path: services.path,
      message: `${described(services)}, but ${pods.path} ${described(pods)}; give both the same IP families, in the same order`,
      reads: [pods.path],
    },
  ];
};

/** The cluster's DNS takes address number 10. */
const FEWEST_SERVICE_BITS = 4;

/** Until 1.34 the API server keeps a bitmap of the range, of at most 2^20 addresses; since then it counts them in 64 bits. */
function mostServiceBits(version: string): number {
  return minorOf(version) < 34 ? 20 : 64;
}

const serviceRangeFits: ShootRule = (shoot, { path }) => {
  const { services } = networksOf(path, shoot.networks);
  return services.ranges.flatMap((range) => {
    const [bits, most, total] = [BITS[range.family] - range.prefix, mostServiceBits(shoot.version), BITS[range.family]];
    const problem = (message: string) => [{ path: services.path, message: `${formatRange(range)} ${message}` }];
    if (bits < FEWEST_SERVICE_BITS) {
      return problem(
        `has no room for the DNS address, which is its tenth; use a /${total - FEWEST_SERVICE_BITS} or a larger range`,
      );
    }
    return bits > most
      ? problem(`is larger than the API server of ${shoot.version} accepts; use a /${total - most} or a smaller range`)
      : [];
  });
};

/** The controller manager cuts a pod range into at most 2^16 parts. */
const MOST_NODE_BITS = 16;
const FEWEST_POD_BITS = 2;
const DEFAULT_MASKS: Readonly<Record<Family, number>> = { IPv4: 24, IPv6: 64 };

/** For each pod range, the prefix length of a node's part of it, and the key that sets it. */
export function nodeMasks({
  networks,
  kubeControllerManager: masks,
}: Pick<ShootSpec, "networks" | "kubeControllerManager">) {
  const all = rangeList(networks.pods).map(rangeOf);
  return all.map((range) => {
    const isPlain = range.family === "IPv4" || (all.length === 1 && masks.nodeCIDRMaskSize !== undefined);
    const key = isPlain ? "nodeCIDRMaskSize" : "nodeCIDRMaskSizeIPv6";
    return { range, key, mask: masks[key] ?? DEFAULT_MASKS[range.family] } as const;
  });
}

const masksFit: ShootRule = (shoot, { path }) => {
  const { networks, kubeControllerManager: masks, workerless } = shoot;
  const { pods } = networksOf(path, networks);
  const block = `${path}.kubeControllerManager`;
  const reads = [pods.path, `${block}.nodeCIDRMaskSize`, `${block}.nodeCIDRMaskSizeIPv6`, `${path}.workerless`];
  const problems = nodeMasks(shoot).flatMap(({ range, key, mask }): Problem[] => {
    const [least, most] = [range.prefix, Math.min(range.prefix + MOST_NODE_BITS, BITS[range.family] - FEWEST_POD_BITS)];
    if (workerless || (least <= mask && mask <= most)) return [];
    const remedy = least <= most ? `set it between ${least} and ${most}, or resize the range` : "choose a larger range";
    const value = masks[key] === undefined ? `the default of ${mask}` : mask;
    return [
      {
        path: `${block}.${key}`,
        message: `${value} does not fit ${pods.path} (${formatRange(range)}); ${remedy}`,
        reads,
      },
    ];
  });
  const hasIPv6 = pods.ranges.some(({ family }) => family === "IPv6");
  const isUnused = !hasIPv6 || (pods.ranges.length === 1 && masks.nodeCIDRMaskSize !== undefined);
  if (masks.nodeCIDRMaskSizeIPv6 === undefined || !isUnused) return problems;
  const reason = hasIPv6
    ? "nodeCIDRMaskSize already sets the mask of the only range"
    : `${pods.path} has no IPv6 range`;
  return [
    ...problems,
    {
      path: `${block}.nodeCIDRMaskSizeIPv6`,
      message: `${masks.nodeCIDRMaskSizeIPv6} would have no effect, since ${reason}; remove it`,
      reads,
    },
  ];
};

/** The control plane reaches the shoot through the tunnel, so an overlap with the seed hurts only where nodes dial the seed's own addresses. */
const apartFromSeed: ShootRule = ({ networks, endpoint, workerless }, { path, seed }) => {
  if (workerless) return [];
  const { pods, services } = networksOf(path, networks);
  const dialled = endpoint.address
    ? undefined
    : { NodePort: "nodes", ClusterIP: "services", LoadBalancer: undefined }[endpoint.serviceType];
  return Object.entries(networksOf("seed", seed.networks)).flatMap(([key, ofSeed]) =>
    [pods, services].flatMap((network) => {
      const effect =
        key === dialled
          ? `with ${endpoint.serviceType}, nodes reach the API at those addresses`
          : "the shoot's pods cannot reach those addresses";
      return overlapProblems(network, ofSeed, `${effect}, so choose ranges that do not overlap`).map((problem) => ({
        ...problem,
        warning: key !== dialled,
        reads: [ofSeed.path, `${path}.endpoint`, `${path}.workerless`],
      }));
    }),
  );
};

export const networkRules: readonly ShootRule[] = [noOverlaps, sameFamilies, serviceRangeFits, masksFit, apartFromSeed];
