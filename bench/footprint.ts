import { setTimeout as sleep } from "node:timers/promises";
import { latenciesOf, type Load, REQUESTS_A_SECOND, steadyLoad } from "./load";
import { times } from "./measure";
import { median, percentile, type Row, sum } from "./report";
import { Stack } from "./stack";
import { cpuDuring, privateMemory, PROGRAMS } from "./usage";

/** Go collects at least this often. The first period holds start-up garbage, and a heap rises and falls in each. */
const COLLECTION_MS = 120_000;
const MEMORY_SAMPLES = 12;

type Figures = Record<"memory" | "cpu" | "samples", number[]>;

/** Runs a shoot beside one with the Go runtime's default settings. A third would saturate two cores. */
async function comparing(runs: number, shoot: object) {
  const results = await times(runs, () => Stack.withMany([shoot, { saveMemory: false }], measure));
  return (work: string, unit: Row["unit"], of: (figures: Figures) => number, target?: number): Row => {
    const [values = [], baseline] = [0, 1].map((side) => results.map((pair) => of(pair[side] as Figures)));
    return { work, unit, target, values, baseline };
  };
}

export async function footprint(runs: number): Promise<Row[]> {
  const [compare, compareSaving] = [await comparing(runs, {}), await comparing(runs, { saveMemory: true })];
  const byProgram = (unit: Row["unit"], key: "memory" | "cpu") =>
    PROGRAMS.map((program, index) => compare(`of ${program}`, unit, (figures) => figures[key][index] ?? NaN));
  return [
    compare("idle memory of a control plane, against upstream's defaults", "MiB", ({ memory }) => sum(memory), 0.8),
    ...byProgram("MiB", "memory"),
    compare("idle CPU, likewise", "m", ({ cpu }) => sum(cpu), 0.6),
    ...byProgram("m", "cpu"),
    compare(`request latency at ${REQUESTS_A_SECOND} a second, likewise`, "ms", ({ samples }) => median(samples), 1.1),
    compare("its 99th percentile", "ms", ({ samples }) => percentile(samples, 99)),
    compareSaving("idle memory, with `saveMemory: true`", "MiB", ({ memory }) => sum(memory)),
    compareSaving("latency, with `saveMemory: true`", "ms", ({ samples }) => median(samples)),
  ];
}

async function measure(stacks: Stack[]): Promise<Figures[]> {
  // At once, since the younger would still hold more of its start-up garbage.
  await Promise.all(stacks.map((stack) => stack.change("up")));
  await sleep(COLLECTION_MS);
  const [cpu, memory] = await Promise.all([
    cpuDuring(stacks, PROGRAMS, () => sleep(COLLECTION_MS)),
    Promise.all(stacks.map((stack) => Promise.all(PROGRAMS.map((program) => meanMemory(stack, program))))),
  ]);
  const samples = await latencies(stacks, steadyLoad);
  return stacks.map((_, side) => ({ memory: memory[side] ?? [], cpu: cpu[side] ?? [], samples: samples[side] ?? [] }));
}

async function meanMemory(stack: Stack, program: string): Promise<number> {
  const sample = () => sleep(COLLECTION_MS / MEMORY_SAMPLES).then(() => privateMemory(stack, program));
  return sum(await times(MEMORY_SAMPLES, sample)) / MEMORY_SAMPLES;
}

export async function latencies(stacks: readonly Stack[], load: Load): Promise<number[][]> {
  return latenciesOf(await Promise.all(stacks.map((stack) => stack.kubeconfig())), load);
}
