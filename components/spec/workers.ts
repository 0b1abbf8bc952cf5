import isNewer from "semver/functions/gt";
import { cloudOf } from "../clouds";
import type { Fields } from "../clouds/cloud";
import { formatRange } from "../kubernetes/addresses";
import { MAX_KUBELET_SKEW, minorOf } from "../kubernetes/versions";
import { hostRules, hostsOf, stays } from "./hosts";
import { kubeletRules } from "./kubelet-rules";
import { CONTAINERD_2_SINCE, nodeMirrorRule } from "./mirrors";
import { nodeMasks } from "./networks";
import { listParts, partsOf, zonesOf } from "./pools";
import type { Problem } from "./problems";
import type { ShootRule, Verdicts } from "./rule";
import type { ShootSpec } from "./shoot";
import { cloudPools, isAutoscaled, machineDeploymentName, maximumOf, type PoolSpec } from "./workers-fields";

/** A machine's name adds 17 characters, and becomes a host name of at most 63. */
const LONGEST_NAME = 46;

/** `at` is the pool's key in the shoot. */
function* poolProblems(at: string, pool: PoolSpec, shoot: ShootSpec, verdicts: Verdicts): Generator<Problem> {
  const { error } = verdicts;
  const { minimum, maximum, maxSurge, maxUnavailable, operatingSystem, operatingSystemProfile } = pool;
  if (maximumOf(pool) < minimum)
    yield error(`${at}.maximum`, `${maximum} is below the minimum of ${minimum}; set ${minimum} or more`);
  if ([maxSurge, maxUnavailable].every((amount) => parseInt(String(amount), 10) === 0)) {
    const message = `${maxSurge} with maxUnavailable ${maxUnavailable} lets no machine be replaced; raise one of them`;
    yield error(`${at}.maxSurge`, message);
  }
  for (const key of Object.keys(pool.operatingSystemSpec ?? {}))
    if ((key === "distUpgradeOnBoot") === (operatingSystem === "flatcar"))
      yield error(
        `${at}.operatingSystemSpec.${key}`,
        `has no effect on ${operatingSystem ?? "ubuntu"}; remove it`,
        `${at}.operatingSystem`,
      );

  if (!operatingSystemProfile) yield* builtInProfileProblems(at, pool, shoot, verdicts);
}

/** No machine would join. Checked against operating-system-manager v1.7.6 to v1.11.3. */
function* builtInProfileProblems(
  at: string,
  pool: PoolSpec,
  shoot: ShootSpec,
  { error }: Verdicts,
): Generator<Problem> {
  const { operatingSystem, operatingSystemSpec, kubelet } = pool;
  for (const key of ["imageMinimumGCAge", "imageMaximumGCAge"] as const) {
    const message =
      "makes the built-in profiles write a kubelet config that is not valid YAML; remove it, or name an operatingSystemProfile of your own";
    if (kubelet?.[key] ?? shoot.kubelet?.[key]) yield error(`${kubelet?.[key] ? `${at}.` : ""}kubelet.${key}`, message);
  }
  if (operatingSystem === "flatcar" && operatingSystemSpec?.provisioningUtility === "cloud-init")
    yield error(
      `${at}.operatingSystemSpec.provisioningUtility`,
      "cloud-init is refused by the built-in profile; use ignition",
    );
  if (operatingSystem === "amzn2" && minorOf(shoot.version) >= CONTAINERD_2_SINCE) {
    const message = `amzn2 has a containerd that cannot read the config of Kubernetes 1.${CONTAINERD_2_SINCE} and later; use ubuntu or rockylinux`;
    yield error(`${at}.operatingSystem`, message, "version");
  }
  const supported = cloudOf(shoot.cloud)?.operatingSystems;
  if (operatingSystem && supported && !supported.includes(operatingSystem)) {
    const message = `${operatingSystem} has no profile for ${shoot.cloud.provider}; use ${supported.join(" or ")}`;
    yield error(`${at}.operatingSystem`, message, "cloud");
  }
  if (shoot.clusterDomain !== "cluster.local") {
    const message = `is missing, and the built-in profiles tell kubelets cluster.local instead of ${shoot.clusterDomain}; name your own, or remove clusterDomain`;
    yield error(`${at}.operatingSystemProfile`, message);
  }
}

/** What is wrong with a kubelet's version, if anything. */
function skewOf(kubelet: string, apiServer: string): string | undefined {
  const oldest = minorOf(apiServer) - MAX_KUBELET_SKEW;
  if (isNewer(kubelet, apiServer))
    return `is newer than the API server's ${apiServer}; upgrade the shoot first, or leave this out`;
  if (!isNewer(`1.${oldest}.0-0`, kubelet)) return undefined;
  return `is more than three minors behind the API server's ${apiServer}; use 1.${oldest} or later`;
}

const eachPool: ShootRule = function* (shoot, context) {
  for (const [name, { version }] of Object.entries(shoot.workers)) {
    // Under emulation any patch of that minor will do.
    const isEmulated = version && shoot.version !== context.binaries && minorOf(version) === minorOf(shoot.version);
    const skew = version && !isEmulated && skewOf(version, shoot.version);
    if (skew) yield context.error(`workers.${name}.version`, `${version} ${skew}`, "version");
  }
  for (const [name, pool] of Object.entries(cloudPools(shoot.workers)))
    yield* poolProblems(`workers.${name}`, pool, shoot, context);
};

const machinesFitCloud: ShootRule = function* (shoot, { error }) {
  const cloud = cloudOf(shoot.cloud);
  for (const [name, { pool = name, ...part }] of listParts(shoot)) {
    // A block that does not parse is reported by the cloud's own rules.
    const machine = cloud?.machine.safeParse(part.machine).data;
    for (const [field, mismatch] of Object.entries((machine && cloud?.mismatches?.(shoot.cloud, machine)) ?? {}))
      if (mismatch) yield error(`workers.${pool}.machine.${field}`, mismatch, "cloud");
  }
};

const eachPart: ShootRule = function* (shoot, { name: owner, error }) {
  const seen = new Set<string>();
  for (const [name, { pool = name, ...part }] of listParts(shoot)) {
    const stem = machineDeploymentName(owner, name);
    const message = `${stem} is too long to begin the machines' host names; shorten the names to ${LONGEST_NAME} characters in all`;
    if (stem.length > LONGEST_NAME) yield error(`workers.${pool}`, message);
    if (seen.has(name))
      yield error(`workers.${pool}`, `${stem} would name the machines of two pools or zones; rename one`);
    seen.add(name);
    if (part.minimum === 0 && isAutoscaled(part) && !part.capacity) {
      const least = part.zones?.length ?? 1;
      const remedy = `set one such as {cpu: "4", memory: 8Gi}, or minimum: ${least}`;
      yield error(`workers.${pool}.capacity`, `is missing, and the autoscaler cannot size an empty pool; ${remedy}`);
    }
  }
};

const zonesFitCloud: ShootRule = function* ({ cloud: settings, workers }, { error, warning }) {
  const cloud = cloudOf(settings);
  for (const [name, pool] of cloud ? Object.entries(cloudPools(workers)) : []) {
    const [at, zones, field] = [`workers.${name}.zones`, zonesOf(pool), cloud?.zones?.needs];
    if (!cloud?.zones && zones.some(({ machine }) => Object.keys(machine).length === 0))
      yield error(
        at,
        `${settings.provider} has no field for a zone; write each as {name, machine}, with the fields that place it`,
        "cloud",
      );
    const unserved = maximumOf(pool) > 0 ? zones.slice(maximumOf(pool)).map((zone) => zone.name) : [];
    if (unserved.length > 0)
      yield warning(
        at,
        `${unserved.join(", ")} can never get a machine, as the pool has at most ${maximumOf(pool)}; raise minimum or maximum to ${zones.length}`,
      );
    const valueIn = (machine: Fields, key: string) => machine[key] ?? pool.machine[key] ?? (settings as Fields)[key];
    if (field && new Set(zones.map(({ machine }) => valueIn(machine, field))).size < zones.length)
      yield warning(
        at,
        `share one ${field}, which lies in one zone, so the others get no machine; write each as {name, machine: {${field}: …}}`,
      );
  }
};

const somewhereToRun: ShootRule = ({ workers, workerless, cloud }, { error }) => {
  const pools = Object.keys(workerless ? workers : cloudPools(workers)).join(", ");
  if (!pools || (!workerless && cloud.provider !== "none")) return [];
  const fault = workerless
    ? "cannot join a shoot with workerless: true; remove one of the two"
    : "has no cloud to run in; set cloud.provider, or list your own machines as hosts";
  return [error("workers", `${pools} ${fault}`, "cloud")];
};

function surgeOf(pool: PoolSpec): number {
  return typeof pool.maxSurge === "number"
    ? pool.maxSurge
    : Math.ceil((parseInt(pool.maxSurge, 10) * maximumOf(pool)) / 100);
}

const podRangeHoldsNodes: ShootRule = function* (shoot, { error, warning }) {
  const pools = Object.values(partsOf(shoot)).filter((pool) => maximumOf(pool) > 0);
  const nodes = pools.reduce((sum, pool) => sum + maximumOf(pool), hostsOf(shoot).filter(stays).length);
  const peak = pools.reduce((sum, pool) => sum + surgeOf(pool), nodes);
  const key = "kubeControllerManager.nodeCIDRMaskSize";
  for (const { range, mask } of nodeMasks(shoot)) {
    const fit = 2 ** (mask - range.prefix);
    if (fit < 1 || fit >= peak) continue;
    const message =
      `${formatRange(range)} holds ${fit} node${fit === 1 ? "" : "s"} of /${mask} each, but the pools may have ` +
      `${fit < nodes ? nodes : `${peak} during a rolling update`}; choose a larger range, raise ${key}, or shrink the pools`;
    yield (fit < nodes ? error : warning)("networks.pods", message, key, `${key}IPv6`);
  }
};

const warnings: ShootRule = function* ({ cloud, teardown }, { seed, warning }) {
  if (!cloudOf(cloud)) return;
  if (teardown.abandon) {
    const message =
      "is set, so hibernating or destroying this shoot leaves its machines, disks and load balancers running; see docs/machines.md for how to find them";
    yield warning("teardown.abandon", message);
  }
  if (seed.movedFrom && !seed.previousSeedFenced) {
    const message =
      "the machine controllers stay stopped, as those on the previous seed could still act; once they cannot, set seed.previousSeedFenced: true";
    yield warning("workers", message);
  }
};

export const workerRules: readonly ShootRule[] = [
  nodeMirrorRule,
  somewhereToRun,
  ...hostRules,
  eachPart,
  eachPool,
  zonesFitCloud,
  ...kubeletRules,
  machinesFitCloud,
  podRangeHoldsNodes,
  warnings,
];
