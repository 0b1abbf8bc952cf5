/** Checks for `waitUntil`: each returns what is still missing, or undefined. */
import type { V1ObjectMeta, V1PersistentVolume, V1Service } from "@kubernetes/client-node";
import { Hopeless, type KubeApi, unlessGone } from "../../runtime/api";
import { machinePath, SKIP_EVICTION } from "../names";

export interface MachineDeployment {
  readonly metadata: V1ObjectMeta;
  readonly spec: { readonly replicas?: number; readonly selector: { readonly matchLabels?: Record<string, string> } };
  readonly status?: Partial<
    Record<"observedGeneration" | "replicas" | "updatedReplicas" | "availableReplicas", number>
  >;
}

export interface Machine {
  readonly metadata: V1ObjectMeta;
  readonly status?: { readonly errorMessage?: string; readonly nodeRef?: { readonly name: string } };
}

export interface Target {
  /** Of the MachineDeployment. */
  readonly name: string;
  readonly minimum: number;
  readonly maximum: number;
  /** False if the nodes cannot turn ready until the user adds a pod network. */
  readonly expectReady: boolean;
}

const NAMES_SHOWN = 10;

export function listed(names: readonly string[]): string {
  return (
    names.slice(0, NAMES_SHOWN).join(", ") +
    (names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "")
  );
}

function described({ metadata, status }: Machine): string {
  return status?.errorMessage ? `${metadata.name} (${status.errorMessage})` : (metadata.name ?? "");
}

/** Moves the replicas to the nearest bound if they are outside. It loses to a concurrent write, and is then tried again. */
async function keepWithin(
  api: KubeApi,
  { metadata, spec: { replicas = 1 } }: MachineDeployment,
  minimum: number,
  maximum: number,
): Promise<void> {
  const wanted = Math.min(Math.max(replicas, minimum), maximum);
  if (wanted === replicas) return;
  const scale = { metadata: { resourceVersion: metadata.resourceVersion }, spec: { replicas: wanted } };
  await api.send("PATCH", `${machinePath("machinedeployments")}/${metadata.name}/scale`, scale);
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
  return api.get<MachineDeployment>(`${machinePath("machinedeployments")}/${name}`);
}

export async function checkRollout(api: KubeApi, target: Target): Promise<string | undefined> {
  const deployment = await deploymentNamed(api, target.name);
  if (!deployment)
    throw new Hopeless("the shoot has no such MachineDeployment; run `pulumi up --refresh` to create it again");
  const gap = rolloutGap(deployment, target);
  if (!gap) return undefined;
  const machines = await api.list<Machine>(machinePath("machines"), deployment.spec.selector.matchLabels);
  const troubled = machines.filter(({ status }) => status?.errorMessage ?? !status?.nodeRef);
  return troubled.length > 0 ? `${gap}; waiting for ${listed(troubled.map(described))}` : gap;
}

/** Says which MachineDeployments would keep their machines, as they belong to no pool. */
export async function foreignDeployments(api: KubeApi, pools: readonly string[]): Promise<string | undefined> {
  const names = (await api.list<MachineDeployment>(machinePath("machinedeployments")))
    .filter(({ metadata, spec }) => !pools.includes(metadata.name ?? "") && spec.replicas !== 0)
    .map(({ metadata }) => metadata.name ?? "");
  if (names.length === 0) return undefined;
  return `${listed(names)} is not among the pools; scale it to zero, or remove it with hibernated: false first`;
}

/** Empties the named MachineDeployments. With every node going, a drain could only wait on disruption budgets. */
export function emptying(api: KubeApi, pools: readonly string[]): () => Promise<string | undefined> {
  const undrained = new Set<string>();
  return async () => {
    const refusal = await foreignDeployments(api, pools);
    if (refusal) throw new Hopeless(refusal);
    for (const deployment of await api.list<MachineDeployment>(machinePath("machinedeployments")))
      await keepWithin(api, deployment, 0, 0);
    const machines = await api.list<Machine>(machinePath("machines"));
    for (const node of machines
      .flatMap(({ status }) => status?.nodeRef?.name ?? [])
      .filter((name) => !undrained.has(name))) {
      await api
        .send("PATCH", `/api/v1/nodes/${node}`, { metadata: { annotations: { [SKIP_EVICTION]: "true" } } })
        .catch(unlessGone);
      undrained.add(node);
    }
    return machines.length > 0 ? `machines are left: ${listed(machines.map(described))}` : undefined;
  };
}

/** The disks and load balancers that outlast the machines, or undefined if there are none. */
export async function keptInCloud(api: KubeApi): Promise<string | undefined> {
  const [volumes, services] = await Promise.all([
    api.list<V1PersistentVolume>("/api/v1/persistentvolumes"),
    api.list<V1Service>("/api/v1/services"),
  ]);
  const balancers = services.filter(({ spec }) => spec?.type === "LoadBalancer");
  const names = [
    ...balancers.map(({ metadata }) => `load balancer ${metadata?.namespace}/${metadata?.name}`),
    ...volumes.map(({ metadata, spec }) => `disk ${spec?.csi?.volumeHandle ?? metadata?.name}`),
  ];
  return names.length > 0 ? listed(names) : undefined;
}
