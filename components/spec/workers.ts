import isNewer from "semver/functions/gt";
import { cloudOf } from "../clouds";
import { formatRange } from "../kubernetes/addresses";
import { MAX_KUBELET_SKEW, minorOf } from "../kubernetes/versions";
import { nodeMasks } from "./networks";
import type { Problem } from "./problems";
import type { ShootRule } from "./rule";
import type { ShootSpec } from "./shoot";
import { isAutoscaled, machineDeploymentName, maximumOf, type PoolSpec } from "./workers-fields";

export { workerFields } from "./workers-fields";

/** A machine's name adds 17 characters, and becomes a host name of at most 63. */
const LONGEST_NAME = 46;

/** Its paths are below the pool, and its `reads` below the shoot. */
type PoolRule = (pool: PoolSpec, shoot: ShootSpec) => Problem | undefined;

const sizes: PoolRule = (pool) => {
  if (maximumOf(pool) < pool.minimum) {
    return {
      path: "maximum",
      message: `${pool.maximum} is below the minimum of ${pool.minimum}; set ${pool.minimum} or more`,
    };
  }
  if (pool.minimum > 0 || !isAutoscaled(pool) || pool.capacity) return undefined;
  return {
    path: "capacity",
    message:
      'is missing, and the autoscaler cannot size an empty pool; set one such as {cpu: "4", memory: 8Gi}, or minimum: 1',
  };
};

const progress: PoolRule = ({ maxSurge, maxUnavailable }) => {
  if ([maxSurge, maxUnavailable].some((amount) => parseInt(String(amount), 10) > 0)) return undefined;
  return {
    path: "maxSurge",
    message: `${maxSurge} with maxUnavailable ${maxUnavailable} lets no machine be replaced; raise one of them`,
  };
};

const kubelet: PoolRule = ({ version }, shoot) => {
  const oldest = minorOf(shoot.version) - MAX_KUBELET_SKEW;
  const problem = (message: string) => ({ path: "version", message: `${version} ${message}`, reads: ["version"] });
  if (!version) return undefined;
  if (isNewer(version, shoot.version))
    return problem(`is newer than the API server's ${shoot.version}; upgrade the shoot first, or leave this out`);
  if (!isNewer(`1.${oldest}.0-0`, version)) return undefined;
  return problem(`is more than three minors behind the API server's ${shoot.version}; use 1.${oldest} or later`);
};

const operatingSystem: PoolRule = ({ operatingSystem: wanted, operatingSystemProfile }, { cloud }) => {
  const supported = cloudOf(cloud)?.operatingSystems;
  if (!wanted || !supported || supported.includes(wanted) || operatingSystemProfile) return undefined;
  return {
    path: "operatingSystem",
    message: `${wanted} has no profile for ${cloud.provider}; use ${supported.join(" or ")}`,
    reads: ["cloud"],
  };
};

const clusterDomain: PoolRule = ({ operatingSystemProfile }, shoot) => {
  if (operatingSystemProfile || shoot.clusterDomain === "cluster.local") return undefined;
  return {
    path: "operatingSystemProfile",
    message: `is missing, and the built-in profiles tell kubelets cluster.local instead of ${shoot.clusterDomain}; name your own, or remove clusterDomain`,
  };
};

const eachPool: ShootRule = (shoot, { path }) =>
  Object.entries(shoot.workers).flatMap(([name, pool]) =>
    [sizes, progress, kubelet, operatingSystem, clusterDomain]
      .flatMap((rule) => rule(pool, shoot) ?? [])
      .map((problem) => ({
        ...problem,
        path: `${path}.workers.${name}.${problem.path}`,
        reads: problem.reads?.map((field) => `${path}.${field}`),
      })),
  );

const machinesFitCloud: ShootRule = ({ cloud, workers }, { path }) =>
  Object.entries(workers).flatMap(([name, pool]) => {
    const known = cloudOf(cloud);
    // A block that does not parse is reported by the cloud's own rules.
    const machine = known?.machine.safeParse(pool.machine).data;
    return Object.entries((machine && known?.mismatches?.(cloud, machine)) ?? {}).flatMap(([field, message]) =>
      message ? [{ path: `${path}.workers.${name}.machine.${field}`, message, reads: [`${path}.cloud`] }] : [],
    );
  });

const names: ShootRule = (shoot, { name, path }) =>
  Object.keys(shoot.workers)
    .filter((pool) => machineDeploymentName(name, pool).length > LONGEST_NAME)
    .map((pool) => ({
      path: `${path}.workers.${pool}`,
      message: `${machineDeploymentName(name, pool)} is too long to begin the machines' host names; shorten the names to ${LONGEST_NAME} characters in all`,
    }));

const somewhereToRun: ShootRule = ({ workers, workerless, cloud }, { path }) => {
  const problem = (message: string) => [{ path: `${path}.workers`, message, reads: [`${path}.cloud`] }];
  const pools = Object.keys(workers).join(", ");
  if (!pools) return [];
  if (workerless) return problem(`${pools} cannot join a shoot with workerless: true; remove one of the two`);
  return cloud.provider === "none"
    ? problem(`${pools} has no cloud to run in; set cloud.provider, or join your own machines with \`seedbed join\``)
    : [];
};

/** How many nodes get a part of each pod range. */
function nodeRanges(shoot: ShootSpec) {
  return nodeMasks(shoot).map(({ range, mask }) => ({
    cidr: formatRange(range),
    mask,
    fit: 2 ** (mask - range.prefix),
  }));
}

function surgeOf(pool: PoolSpec): number {
  return typeof pool.maxSurge === "number"
    ? pool.maxSurge
    : Math.ceil((parseInt(pool.maxSurge, 10) * maximumOf(pool)) / 100);
}

const podRangeHoldsNodes: ShootRule = (shoot, { path }) => {
  const pools = Object.values(shoot.workers).filter((pool) => maximumOf(pool) > 0);
  const nodes = pools.reduce((sum, pool) => sum + maximumOf(pool), 0);
  const peak = pools.reduce((sum, pool) => sum + surgeOf(pool), nodes);
  return nodeRanges(shoot)
    .filter(({ fit }) => fit >= 1 && fit < peak)
    .map(({ cidr, mask, fit }) => ({
      path: `${path}.networks.pods`,
      message:
        `${cidr} holds ${fit} node${fit === 1 ? "" : "s"} of /${mask} each, but the pools may have ` +
        `${fit < nodes ? nodes : `${peak} during a rolling update`}; choose a larger range, raise kubeControllerManager.nodeCIDRMaskSize, or shrink the pools`,
      warning: fit >= nodes,
      reads: [`${path}.kubeControllerManager.nodeCIDRMaskSize`, `${path}.kubeControllerManager.nodeCIDRMaskSizeIPv6`],
    }));
};

const warnings: ShootRule = ({ cloud, nodeSettings, teardown }, { path, seed }) => {
  const hasCloud = cloudOf(cloud) !== undefined;
  const warn = (applies: unknown, field: string, message: string) =>
    applies ? [{ path: field, message, warning: true }] : [];
  return [
    ...warn(
      nodeSettings.hyperkubeImage,
      `${path}.nodeSettings.hyperkubeImage`,
      "has no effect, as kubelets no longer run from an image; remove it",
    ),
    ...warn(
      hasCloud && teardown.abandon,
      `${path}.teardown.abandon`,
      "is set, so hibernating or destroying this shoot leaves its machines, disks and load balancers running; see docs/machines.md for how to find them",
    ),
    ...warn(
      hasCloud && seed.movedFrom && !seed.previousSeedFenced,
      `${path}.workers`,
      "the machine controllers stay stopped, as those on the previous seed could still act; once they cannot, set seed.previousSeedFenced: true",
    ),
  ];
};

export const workerRules: readonly ShootRule[] = [
  somewhereToRun,
  names,
  eachPool,
  machinesFitCloud,
  podRangeHoldsNodes,
  warnings,
];
