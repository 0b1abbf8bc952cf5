import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { paths } from "../sandbox/layout";
import { run } from "./measure";
import type { KubeObject, Recording } from "./recording";

/** Seconds that kubectl takes to apply the same objects in order, with waits. */
export async function replay(
  { namespace, ground, stages, inside, kubeconfig }: Recording,
  folder: string,
): Promise<number> {
  const onSeed = ["kubectl", "--kubeconfig", paths.seedKubeconfig, "--namespace", namespace];
  const apply = (kubectl: string[], items: readonly KubeObject[]) =>
    run([...kubectl, "apply", "--server-side", "--filename=-"], {
      input: JSON.stringify({ apiVersion: "v1", kind: "List", items }),
    });
  const file = join(folder, "kubeconfig");
  writeFileSync(file, kubeconfig, { mode: 0o600 });

  const started = performance.now();
  await apply(onSeed, ground);
  for (const stage of stages) {
    await apply(onSeed, stage);
    await run([
      ...onSeed,
      "rollout",
      "status",
      "--timeout=5m",
      ...stage.map(({ kind, metadata }) => `${kind}/${metadata.name}`),
    ]);
  }
  // The load balancer has another address this time, which the certificate does not list.
  const address = (
    await run([...onSeed, "get", "service/kube-apiserver", "--output=jsonpath={.status.loadBalancer.ingress[0].ip}"])
  ).stdout;
  await apply(["kubectl", "--kubeconfig", file, `--server=https://${address}`, "--tls-server-name=kubernetes"], inside);
  return (performance.now() - started) / 1000;
}
