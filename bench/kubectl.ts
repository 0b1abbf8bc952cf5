import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { paths } from "../sandbox/layout";
import { run } from "./measure";
import type { Stack } from "./stack";

interface KubeObject {
  readonly kind: string;
  readonly metadata: { readonly name: string };
}

/** A deployed shoot's objects, keys included, in the order that they were made. */
export interface Recording {
  readonly seed: readonly KubeObject[];
  readonly inside: readonly KubeObject[];
  readonly kubeconfig: string;
}

/** What each stage waits for. */
const STAGES = [["etcd"], ["kube-apiserver"], ["kube-controller-manager", "kube-scheduler"]];

export async function record(stack: Stack): Promise<Recording> {
  type State = { deployment: { resources: { type: string; provider?: string; inputs: unknown }[] } };
  const { resources } = (await stack.read<State>("export")).deployment;
  const objects = (provider: string) => resources
    .filter(({ type, provider: urn }) => urn?.includes(`::${provider}::`) && !type.endsWith("Patch"))
    .map(({ inputs }) => JSON.parse(JSON.stringify(inputs), revealSecret) as KubeObject);
  return { seed: objects("seed/seed"), inside: objects("web/shoot"), kubeconfig: await stack.kubeconfig() };
}

function revealSecret(_key: string, value: { plaintext?: string } | null): unknown {
  return typeof value?.plaintext === "string" ? JSON.parse(value.plaintext, revealSecret) : value;
}

/** Seconds that kubectl takes to apply the same objects in order, with waits. */
export async function replay({ seed, inside, kubeconfig }: Recording, stack: Stack): Promise<number> {
  const onSeed = ["kubectl", "--kubeconfig", paths.seedKubeconfig, "--namespace", stack.namespace];
  const apply = (kubectl: string[], items: readonly KubeObject[]) =>
    run([...kubectl, "apply", "--server-side", "--filename=-"], { input: JSON.stringify({ apiVersion: "v1", kind: "List", items }) });
  const workloads = STAGES.map((names) => seed.filter(({ kind, metadata }) => /^(Deployment|StatefulSet)$/.test(kind) && names.includes(metadata.name)));
  const file = join(stack.folder, "kubeconfig");
  writeFileSync(file, kubeconfig, { mode: 0o600 });

  const started = performance.now();
  await apply(onSeed, seed.filter((object) => !workloads.flat().includes(object)));
  for (const stage of workloads) {
    await apply(onSeed, stage);
    await run([...onSeed, "rollout", "status", "--timeout=5m", ...stage.map(({ kind, metadata }) => `${kind}/${metadata.name}`)]);
  }
  // The load balancer has another address this time, which the certificate does not list.
  const address = (await run([...onSeed, "get", "service/kube-apiserver", "--output=jsonpath={.status.loadBalancer.ingress[0].ip}"])).stdout;
  await apply(["kubectl", "--kubeconfig", file, `--server=https://${address}`, "--tls-server-name=kubernetes"], inside);
  return (performance.now() - started) / 1000;
}
