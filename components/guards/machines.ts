import { cloudOf } from "../clouds";
import { listed, POOL_LABEL } from "../kubernetes/names";
import { obstaclesToWaking } from "../kubernetes/waking";
import { MACHINE_NAMESPACE } from "../machines/names";
import { foreignDeployments, keptInCloud } from "../machines/pools/emptying";
import type { KubeApi } from "../runtime/api";
import { partsOf } from "../spec/pools";
import type { Problem } from "../spec/problems";
import type { ShootSpec } from "../spec/shoot";
import { machineDeploymentName } from "../spec/workers-fields";
import type { GuardedShoot } from "./shoot";
import { connectToRunningShoot } from "./running-shoot";
import { objectionsToZones } from "./zones";

/** Refuses what would replace or strand machines, by what the shoot holds. For a shoot that runs machine-controller. */
export async function objectionsToMachines(seed: KubeApi, guarded: GuardedShoot): Promise<Problem[]> {
  const { name, spec } = guarded;
  if (spec.hibernated || spec.cloud.provider === "none") return objectionsToStopping(seed, guarded);
  if (!cloudOf(spec.cloud)?.zones) return [];
  // No refusal if the API is down, as this may be the run that fixes it.
  const running = await connectToRunningShoot(seed, guarded)
    .then((api) => api.list("MachineDeployment", { namespace: MACHINE_NAMESPACE }))
    .catch(() => []);
  return objectionsToZones(name, spec, running);
}

/** Refuses to stop or remove machine-controller while machines of no pool would keep running, or none could come back. */
async function objectionsToStopping(seed: KubeApi, guarded: GuardedShoot): Promise<Problem[]> {
  const { name, spec } = guarded;
  if (spec.cloud.provider !== "none" && spec.teardown.abandon) return [];

  const shoot = connectToRunningShoot(seed, guarded);
  if (spec.cloud.provider !== "none") {
    const pools = Object.keys(partsOf(spec)).map((pool) => machineDeploymentName(name, pool));
    const message = await shoot
      .then(
        async (api) => (await foreignDeployments(api, pools)) ?? (pools.length > 0 ? blockingWebhook(api) : undefined),
      )
      .catch(
        ({ message: reason }: Error) =>
          `the API does not answer (${reason}); fix it, or leave the machines running with teardown.abandon: true`,
      );
    return message ? [{ path: "hibernated", message }] : [];
  }
  const message = await shoot
    .then((api) => obstacleToRemoval(api, spec))
    .catch(({ message: reason }: Error) => `the API does not answer (${reason}); fix it first`);
  return message ? [{ path: "cloud", message: `cannot be removed while ${message}` }] : [];
}

/** machine-controller goes at the start of the run that removes the cloud, before the credential guard, and so deletes no pool. */
export async function obstacleToRemoval(
  shoot: KubeApi,
  { workerless, hibernated, teardown }: ShootSpec,
): Promise<string | undefined> {
  const deployments = await shoot.list("MachineDeployment", { namespace: MACHINE_NAMESPACE });
  const machines = await shoot.list("Machine", { namespace: MACHINE_NAMESPACE });
  const own = machines.flatMap(({ metadata }) => (metadata.labels?.[POOL_LABEL] ? [] : (metadata.name ?? [])));
  if (own.length > 0 && !teardown.abandon)
    return (
      `machines that belong to no pool would keep running: ${listed(own)}. ` +
      "Delete their MachineDeployments first, or set teardown.abandon: true for this run"
    );
  const kept = teardown.abandon ? undefined : await keptInCloud(shoot);
  if (kept)
    return `nothing would be left to manage or delete ${kept}. Delete them first, or set teardown.abandon: true for this run`;
  const pools = [
    ...new Set([...deployments, ...machines].flatMap(({ metadata }) => metadata.labels?.[POOL_LABEL] ?? [])),
  ];
  if (pools.length > 0) return `it has the pools ${listed(pools)}; first remove workers in a run of its own`;
  if (workerless || hibernated) return `${workerless ? "workerless" : "hibernated"} is true; set that in a later run`;
  return undefined;
}

async function blockingWebhook(shoot: KubeApi): Promise<string | undefined> {
  const mutating = await shoot.list("MutatingWebhookConfiguration");
  const validating = await shoot.list("ValidatingWebhookConfiguration");
  const namespaces = await shoot.list("Namespace");
  const labelsOf = (name: string) => namespaces.find(({ metadata }) => metadata?.name === name)?.metadata?.labels ?? {};
  return obstaclesToWaking([...mutating, ...validating], labelsOf)[0];
}
