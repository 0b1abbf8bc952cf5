/** Brings a pool to its size. The checks are for `waitUntil`: each returns what is still missing, or undefined. */
import type { MachineDeployment } from "../../kubernetes/resources";
import type { KubeApi } from "../../runtime/api";
import { Hopeless } from "../../runtime/wait";
import { MACHINE_NAMESPACE } from "../names";
import { describeMachines, keepWithin } from "./objects";

export interface Target {
  /** Of the MachineDeployment. */
  readonly name: string;
  readonly minimum: number;
  readonly maximum: number;
  /** False if the nodes cannot turn ready until the user adds a pod network. */
  readonly expectReady: boolean;
}

/** It asks for the minimum only, so that a run does not wait on what the autoscaler is adding. */
export function rolloutGap(
  { metadata, status = {} }: MachineDeployment,
  { minimum, expectReady }: Target,
): string | undefined {
  const { observedGeneration = 0, replicas = 0, updatedReplicas = 0, availableReplicas = 0 } = status;
  if (observedGeneration < (metadata.generation ?? 1)) return "machine-controller has not acted on it yet";
  if (replicas > updatedReplicas)
    return `${replicas - updatedReplicas} of ${replicas} machines are still to be replaced`;
  const [count, state] = expectReady ? [availableReplicas, "are ready nodes"] : [updatedReplicas, "exist"];
  return count < minimum ? `${count} of ${minimum} machines ${state}` : undefined;
}

/** The engine leaves an autoscaled pool's replicas alone, and the autoscaler never moves them into new bounds. */
export async function describeResize(api: KubeApi, { name, minimum, maximum }: Target): Promise<string | undefined> {
  const does = `scales ${name} to between ${minimum} and ${maximum} machines`;
  try {
    const replicas = (await deploymentNamed(api, name))?.spec.replicas ?? minimum;
    return replicas < minimum || replicas > maximum ? `${does}, from ${replicas}` : undefined;
  } catch {
    // As in the preview of a shoot that is about to wake.
    return does;
  }
}

export async function resize(api: KubeApi, { name, minimum, maximum }: Target): Promise<undefined> {
  const deployment = await deploymentNamed(api, name);
  if (deployment) await keepWithin(api, deployment, minimum, maximum);
  return undefined;
}

function deploymentNamed(api: KubeApi, name: string): Promise<MachineDeployment | undefined> {
  return api.get("MachineDeployment", { namespace: MACHINE_NAMESPACE, name });
}

export async function checkRollout(api: KubeApi, target: Target): Promise<string | undefined> {
  const deployment = await deploymentNamed(api, target.name);
  if (!deployment)
    throw new Hopeless("the shoot has no such MachineDeployment; run `pulumi up --refresh` to create it again");
  const gap = rolloutGap(deployment, target);
  if (!gap) return undefined;
  const machines = await api.list("Machine", {
    namespace: MACHINE_NAMESPACE,
    labels: deployment.spec.selector.matchLabels,
  });
  const troubled = machines.filter(({ status }) => status?.errorMessage ?? !status?.nodeRef);
  return troubled.length > 0 ? `${gap}; waiting for ${describeMachines(troubled)}` : gap;
}
