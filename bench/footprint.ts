import type { V1Pod } from "@kubernetes/client-node";
import { setTimeout as sleep } from "node:timers/promises";
import { KubeApi } from "../components/runtime/api";
import { paths } from "../sandbox/layout";
import { memoryOf, processIds, readProc, run, times } from "./measure";
import { median, type Row } from "./report";
import { Stack } from "./stack";

/** The values of GOGC that show what less memory would cost in latency. */
const TIGHT = { "kube-apiserver": 35, "kube-controller-manager": 25, "kube-scheduler": 25 };
const PROGRAMS = Object.keys(TIGHT);
const DEPLOYMENTS = PROGRAMS.map((name) => `deployment/${name}`);
/** Go collects at least every two minutes; before that, start-up garbage would be measured. */
const SETTLE_MS = 130_000;
const CLIENTS = 8;
const REQUESTS = 100;

/** Three shoots side by side: as Seedbed deploys one, with the Go runtime's default settings, and with a tighter heap than Seedbed's. */
export function footprint(runs: number): Promise<Row[]> {
  return Stack.with({}, (ours) => Stack.with({}, (plain) => Stack.with({}, async (tight) => {
    const stacks = [ours, plain, tight];
    for (const stack of stacks) await stack.change("up");
    const kubectl = (stack: Stack, ...args: string[]) => run(["kubectl", "--kubeconfig", paths.seedKubeconfig, "--namespace", stack.namespace, ...args]);
    // All are restarted, so that none holds what its first run left.
    await kubectl(ours, "rollout", "restart", ...DEPLOYMENTS);
    await kubectl(plain, "set", "env", ...DEPLOYMENTS, "GOGC-");
    for (const [name, growth] of Object.entries(TIGHT)) await kubectl(tight, "set", "env", `deployment/${name}`, `--containers=${name}`, `GOGC=${growth}`);
    for (const stack of stacks) await kubectl(stack, "rollout", "status", ...DEPLOYMENTS);
    await sleep(SETTLE_MS);

    const compare = async (work: string, unit: Row["unit"], target: number | undefined, count: number, measure: (stack: Stack) => Promise<number>): Promise<[Row, Row]> => {
      const samples = await times(count, async () => ({ ours: await measure(ours), plain: await measure(plain), tight: await measure(tight) }));
      const baseline = samples.map((sample) => sample.plain);
      return [
        { work, unit, target, values: samples.map((sample) => sample.ours), baseline },
        { work: "with a tighter heap, likewise", unit, values: samples.map((sample) => sample.tight), baseline },
      ];
    };
    const rows: Row[] = await compare("idle memory of a control plane, against default settings", "MiB", 0.8, runs, (stack) => sleep(2000).then(() => privateMemory(stack)));
    for (const pod of ["etcd", ...PROGRAMS]) rows.push((await compare(`idle memory of ${pod}`, "MiB", undefined, 1, (stack) => privateMemory(stack, pod)))[0]);
    return [...rows, ...(await compare("request latency under load, against default settings", "ms", 1.1, runs * 8, latency))];
  })));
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
