import type { V1Pod } from "@kubernetes/client-node";
import { setTimeout as sleep } from "node:timers/promises";
import { KubeApi } from "../components/runtime/api";
import { paths } from "../sandbox/layout";
import { memoryOf, processIds, readProc, run, times } from "./measure";
import { median, type Row } from "./report";
import { Stack } from "./stack";

const PROGRAMS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];
const DEPLOYMENTS = PROGRAMS.map((name) => `deployment/${name}`);
/** Go collects at least every two minutes; before that, start-up garbage would be measured. */
const SETTLE_MS = 130_000;
const CLIENTS = 8;
const REQUESTS = 100;

/** Two shoots side by side: one as Seedbed deploys it, one with the Go runtime's default settings. */
export function footprint(runs: number): Promise<Row[]> {
  return Stack.with({}, (tuned) => Stack.with({}, async (plain) => {
    for (const stack of [tuned, plain]) await stack.change("up");
    const kubectl = (stack: Stack, ...args: string[]) => run(["kubectl", "--kubeconfig", paths.seedKubeconfig, "--namespace", stack.namespace, ...args]);
    // Both are restarted, so that neither holds what its first run left.
    await kubectl(plain, "set", "env", ...DEPLOYMENTS, "GOGC-");
    await kubectl(tuned, "rollout", "restart", ...DEPLOYMENTS);
    for (const stack of [tuned, plain]) await kubectl(stack, "rollout", "status", ...DEPLOYMENTS);
    await sleep(SETTLE_MS);

    const compare = async (work: string, unit: Row["unit"], target: number | undefined, count: number, measure: (stack: Stack) => Promise<number>): Promise<Row> => {
      const pairs = await times(count, async () => [await measure(tuned), await measure(plain)] as const);
      return { work, unit, target, values: pairs.map(([ours]) => ours), baseline: pairs.map(([, theirs]) => theirs) };
    };
    const rows = [await compare("idle memory of a control plane, against default settings", "MiB", 0.8, runs, (stack) => sleep(2000).then(() => privateMemory(stack)))];
    for (const pod of ["etcd", ...PROGRAMS]) rows.push(await compare(`of which ${pod}`, "MiB", undefined, 1, (stack) => privateMemory(stack, pod)));
    return [...rows, await compare("request latency under load, against default settings", "ms", 1.1, runs * 5, latency)];
  }));
}

/** What one more control plane costs a node: the programs' own pages are shared by all. */
async function privateMemory({ namespace }: Stack, prefix = ""): Promise<number> {
  const pods = await (await KubeApi.connect({ kubeconfig: paths.seedKubeconfig })).list<V1Pod>(`/api/v1/namespaces/${namespace}/pods`);
  const inPod = (pid: number) => pods.some(({ metadata }) => metadata?.name?.startsWith(prefix) && readProc(`${pid}/cgroup`).includes(`pod${metadata?.uid}`));
  return processIds().filter(inPod).reduce((sum, pid) => sum + memoryOf(pid, "Anonymous"), 0);
}

/** The median over clients that each create, read and delete ConfigMaps as fast as they can. */
async function latency(stack: Stack): Promise<number> {
  const api = await KubeApi.connect({ kubeconfig: await stack.kubeconfig() });
  const path = "/api/v1/namespaces/default/configmaps";
  const client = (_: unknown, index: number) => times(REQUESTS / 4, async () => {
    const name = `load-${index}`;
    const started = performance.now();
    await api.send("POST", path, { metadata: { name }, data: { filler: "x".repeat(4096) } });
    await api.get(`${path}/${name}`);
    await api.list(path);
    await api.send("DELETE", `${path}/${name}`);
    return (performance.now() - started) / 4;
  });
  return median((await Promise.all(Array.from({ length: CLIENTS }, client))).flat());
}
