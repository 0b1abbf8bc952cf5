import type { Stack } from "./stack";

export interface Recorded {
  /** Pulumi's name for its kind. */
  readonly type: string;
  readonly object: { readonly kind: string; readonly metadata: { readonly name: string } };
}

/** A deployed shoot's objects, keys included, in the order that they were made. */
export interface Recording {
  readonly namespace: string;
  /** All objects on the seed but those of `stages`, the namespace first. */
  readonly ground: readonly Recorded[];
  /** The workloads. Each stage runs before the next is made. */
  readonly stages: readonly (readonly Recorded[])[];
  readonly inside: readonly Recorded[];
  readonly kubeconfig: string;
  /** The names of its certificates. */
  readonly certificates: readonly string[];
}

const STAGES = [["etcd"], ["kube-apiserver"], ["kube-controller-manager", "kube-scheduler"]];

export async function record(stack: Stack): Promise<Recording> {
  type State = { deployment: { resources: { urn: string; type: string; provider?: string; inputs: unknown }[] } };
  const { resources } = (await stack.read<State>("export")).deployment;
  const through = (provider: string): Recorded[] => resources
    .filter(({ type, provider: urn }) => urn?.includes(`::${provider}::`) && !type.endsWith("Patch"))
    .map(({ type, inputs }) => ({ type, object: JSON.parse(JSON.stringify(inputs), revealSecret) as Recorded["object"] }));
  const seed = through("seed/seed");
  const stages = STAGES.map((names) => seed.filter(({ object }) => /^(Deployment|StatefulSet)$/.test(object.kind) && names.includes(object.metadata.name)));
  const ground = seed.filter((recorded) => !stages.flat().includes(recorded));
  const certificates = resources.flatMap(({ urn }) => /::web\/certificate\/(.+)$/.exec(urn)?.[1] ?? []);
  return { namespace: stack.namespace, ground, stages, inside: through("web/shoot"), kubeconfig: await stack.kubeconfig(), certificates };
}

function revealSecret(_key: string, value: { plaintext?: string } | null): unknown {
  return typeof value?.plaintext === "string" ? JSON.parse(value.plaintext, revealSecret) : value;
}

/** kubectl's arguments to wait for a stage. */
export function rolloutOf(stage: readonly Recorded[]): string[] {
  return ["rollout", "status", "--timeout=5m", ...stage.map(({ object }) => `${object.kind}/${object.metadata.name}`)];
}
