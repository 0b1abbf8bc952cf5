import type { Stack } from "./stack";

export interface KubeObject {
  readonly kind: string;
  readonly metadata: { readonly name: string };
}

/** A deployed shoot's objects, keys included, in the order that they were made. */
export interface Recording {
  readonly namespace: string;
  /** All objects on the seed but those of `stages`, the namespace first. */
  readonly ground: readonly KubeObject[];
  /** The workloads. Each stage runs before the next is made. */
  readonly stages: readonly (readonly KubeObject[])[];
  readonly inside: readonly KubeObject[];
  readonly kubeconfig: string;
}

const STAGES = [["etcd"], ["kube-apiserver"], ["kube-controller-manager", "kube-scheduler"]];

export async function record(stack: Stack): Promise<Recording> {
  type State = { deployment: { resources: { type: string; provider?: string; inputs: unknown }[] } };
  const { resources } = (await stack.read<State>("export")).deployment;
  const through = (provider: string): KubeObject[] =>
    resources
      .filter(({ type, provider: urn }) => urn?.includes(`::${provider}::`) && !type.endsWith("Patch"))
      .map(({ inputs }) => JSON.parse(JSON.stringify(inputs), revealSecret) as KubeObject);
  const seed = through("seed/seed");
  const stages = STAGES.map((names) =>
    seed.filter(({ kind, metadata }) => /^(Deployment|StatefulSet)$/.test(kind) && names.includes(metadata.name)),
  );
  const ground = seed.filter((object) => !stages.flat().includes(object));
  return {
    namespace: stack.namespace,
    ground,
    stages,
    inside: through("web/shoot"),
    kubeconfig: await stack.kubeconfig(),
  };
}

function revealSecret(_key: string, value: { plaintext?: string } | null): unknown {
  return typeof value?.plaintext === "string" ? JSON.parse(value.plaintext, revealSecret) : value;
}
