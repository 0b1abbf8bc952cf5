/** What a namespace's pods take of the machine. */
import type { V1Pod } from "@kubernetes/client-node";
import { KubeApi } from "../components/runtime/api";
import { paths } from "../sandbox/layout";
import { memoryOf, processIds, readProc, secondsFor } from "./measure";
import { sum } from "./report";

interface Home {
  readonly namespace: string;
}

/** Each is the start of its pod's name. */
export const PROGRAMS = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];

async function processesOf({ namespace }: Home, prefix: string): Promise<number[]> {
  const seed = await KubeApi.connect({ kubeconfig: paths.seedKubeconfig });
  const pods = (await seed.rest.list<V1Pod>(`/api/v1/namespaces/${namespace}/pods`)).filter(({ metadata }) =>
    metadata?.name?.startsWith(prefix),
  );
  return processIds().filter((pid) =>
    pods.some(({ metadata }) => readProc(`${pid}/cgroup`).includes(`pod${metadata?.uid}`)),
  );
}

/** What one more control plane costs a node: the programs' own pages are shared by all. */
export async function privateMemory(home: Home, prefix = "", program = ""): Promise<number> {
  const pids = (await processesOf(home, prefix)).filter((pid) => readProc(`${pid}/comm`).startsWith(program));
  return sum(pids.map((pid) => memoryOf(pid, "Anonymous")));
}

/** For each of `PROGRAMS`, in MiB. */
export async function peakMemoryDuring(home: Home, work: () => Promise<unknown>): Promise<number[]> {
  const peaks = PROGRAMS.map(() => 0);
  const sample = (program: string, index: number) =>
    privateMemory(home, program).then((now) => (peaks[index] = Math.max(peaks[index] ?? 0, now)));
  const timer = setInterval(() => PROGRAMS.forEach((program, index) => void sample(program, index)), 5000);
  await work().finally(() => clearInterval(timer));
  return peaks;
}

/** For each home and each prefix, in thousandths of a core. */
export async function cpuDuring(
  homes: readonly Home[],
  prefixes: readonly string[],
  work: () => Promise<unknown>,
): Promise<number[][]> {
  const groups = await Promise.all(
    homes.map((home) => Promise.all(prefixes.map((prefix) => processesOf(home, prefix)))),
  );
  // User and system time, in hundredths of a second.
  const ticksOf = (pid: number) =>
    sum(readProc(`${pid}/stat`).split(") ")[1]?.split(" ").slice(11, 13).map(Number) ?? []);
  const ticks = () => groups.map((home) => home.map((pids) => sum(pids.map(ticksOf))));
  const before = ticks();
  const seconds = await secondsFor(work);
  return ticks().map((home, row) => home.map((now, column) => ((now - (before[row]?.[column] ?? 0)) * 10) / seconds));
}
