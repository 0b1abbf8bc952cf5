import type * as pulumi from "@pulumi/pulumi";
import type { GuardedShoot } from "../guards/shoot";
import { connectToRunningShoot } from "../guards/running-shoot";
import { listed, POOL_LABEL } from "../kubernetes/names";
import { MACHINE_NAMESPACE } from "../machines/names";
import { ROTATED } from "../pki/rotation";
import type { KubeApi } from "../runtime/api";
import type { Operation } from "../runtime/cluster";
import { allOf, type Barrier } from "../runtime/barrier";
import { partsOf } from "../spec/pools";
import { rotatedKeys } from "./lines";

/** Operations for what ordinary objects carry out, so that a preview names it and policy can forbid it before any of it begins. */
export function announce(parent: pulumi.Resource, shoot: GuardedShoot, after: Barrier): Barrier {
  const { name, spec, intent, seed, observed } = shoot;
  const add = (operation: Operation["name"], pending: Operation["pending"]) =>
    seed.cluster.operation(parent, { shoot: name, name: operation, pending }, after);
  const hibernation = async () =>
    (await observed())?.apiServer.deployment?.spec?.replicas
      ? "takes the API down, and stops the control plane until hibernated is false again"
      : undefined;
  const rotation = async () => {
    const finished = (await observed())?.finished;
    const keys = rotatedKeys(intent.rotation, (finished ?? intent).rotation);
    const steps = keys.map((key) => `${key} (${intent.rotation[key].phase})`);
    return keys.length > 0 ? `rotates ${steps.join(", ")}` : undefined;
  };
  return allOf(
    add("remove-pools", (api) => removedPools(api, shoot)),
    spec.hibernated ? add("hibernate", hibernation) : undefined,
    ROTATED.some((key) => intent.rotation[key].generation > 1) ? add("rotate-keys", rotation) : undefined,
  );
}

async function removedPools(seed: KubeApi, shoot: GuardedShoot): Promise<string | undefined> {
  if (!(await shoot.observed())?.runsMachineController) return undefined;
  const deployments = await connectToRunningShoot(seed, shoot)
    .then((api) => api.list("MachineDeployment", { namespace: MACHINE_NAMESPACE }))
    .catch(() => undefined);
  // No refusal, as this may be the run that fixes the API.
  if (!deployments) return "deletes any pool that has left the config; the API does not answer, so none can be named";
  const pools = deployments.flatMap(({ metadata }) => metadata.labels?.[POOL_LABEL] ?? []);
  const removed = pools.filter((pool) => !Object.hasOwn(partsOf(shoot.spec), pool));
  return removed.length > 0 ? `drains and deletes every machine of pool ${listed(removed)}, for good` : undefined;
}
