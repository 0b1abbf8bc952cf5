import type { V1Pod } from "@kubernetes/client-node";
import { setTimeout as sleep } from "node:timers/promises";
import { KubeApi } from "../components/runtime/api";
import { paths } from "../sandbox/layout";
import { latenciesOf, type Load, REQUESTS_A_SECOND, saturatingLoad, steadyLoad } from "./load";
import { memoryOf, processIds, readProc, run } from "./measure";
import { median, percentile, type Row } from "./report";
import { Stack } from "./stack";

const WORKLOADS = [
  "statefulset/etcd",
  "deployment/kube-apiserver",
  "deployment/kube-controller-manager",
  "deployment/kube-scheduler",
];
/** Go collects at least every two minutes; before that, start-up garbage would be measured. */
const SETTLE_MS = 130_000;

/** A pair of shoots for each run, all side by side: one as Seedbed deploys it, and one with the Go runtime's default settings. */
export function footprint(runs: number): Promise<Row[]> {
  return Stack.withMany(Array.from({ length: runs }, () => [{}, { saveMemory: false }]).flat(), async (stacks) => {
    const memory = async (work: string, target?: number, pods?: string) =>
      compare(work, "MiB", await Promise.all(stacks.map((stack) => privateMemory(stack, pods))), target);

    for (const stack of stacks) await stack.change("up");
    await sleep(SETTLE_MS);
    const rows = [await memory("idle memory of a control plane after `up`, against default settings", 0.8)];
    for (const workload of WORKLOADS) rows.push(await memory(`of ${workload}`, undefined, workload.split("/")[1]));

    for (const { onSeed } of stacks)
      for (const verb of ["restart", "status"]) await run([...onSeed, "rollout", verb, ...WORKLOADS]);
    await sleep(SETTLE_MS);
    rows.push(await memory("idle memory after a restart, likewise", 0.8));

    const [steady, saturated] = [await latencies(stacks, steadyLoad), await latencies(stacks, saturatingLoad)];
    const slowest = steady.map((samples) => percentile(samples, 99));
    return [
      ...rows,
      compare("request latency with both cores saturated, likewise", "ms", saturated.map(median), 1.1),
      compare(`at ${REQUESTS_A_SECOND} requests a second`, "ms", steady.map(median)),
      compare("its 99th percentile", "ms", slowest),
    ];
  });
}

/** `figures` has one for each shoot, pair after pair. */
function compare(work: string, unit: Row["unit"], figures: readonly number[], target?: number): Row {
  const side = (place: number) => figures.filter((_, index) => index % 2 === place);
  return { work, unit, target, values: side(0), baseline: side(1) };
}

/** What one more control plane costs a node: the programs' own pages are shared by all. */
export async function privateMemory(
  { namespace }: Pick<Stack, "namespace">,
  prefix = "",
  program = "",
): Promise<number> {
  const seed = await KubeApi.connect({ kubeconfig: paths.seedKubeconfig });
  const pods = await seed.list<V1Pod>(`/api/v1/namespaces/${namespace}/pods`);
  const inPod = (pid: number) =>
    pods.some(
      ({ metadata }) => metadata?.name?.startsWith(prefix) && readProc(`${pid}/cgroup`).includes(`pod${metadata?.uid}`),
    );
  return processIds()
    .filter((pid) => inPod(pid) && readProc(`${pid}/comm`).startsWith(program))
    .reduce((sum, pid) => sum + memoryOf(pid, "Anonymous"), 0);
}

export async function latencies(stacks: readonly Stack[], load: Load): Promise<number[][]> {
  return latenciesOf(await Promise.all(stacks.map((stack) => stack.kubeconfig())), load);
}
