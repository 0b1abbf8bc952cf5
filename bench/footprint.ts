import { setTimeout as sleep } from "node:timers/promises";
import { latenciesOf, type Load, REQUESTS_A_SECOND, steadyLoad } from "./load";
import { times } from "./measure";
import { median, percentile, type Row } from "./report";
import { Stack } from "./stack";
import { cpuDuring, privateMemory, PROGRAMS } from "./usage";

/** Go collects at least every two minutes; before that, start-up garbage would be measured. */
const [SETTLE_MS, IDLE_MS] = [70_000, 60_000];

/** In each run, side by side: a shoot as Seedbed deploys it, one with the Go runtime's default settings, and one that saves memory. */
export async function footprint(runs: number): Promise<Row[]> {
  const results = await times(runs, () => Stack.withMany([{}, { saveMemory: false }, { saveMemory: true }], measure));
  const against =
    (ours: number) =>
    (work: string, unit: Row["unit"], of: (figures: Figures) => number, target?: number): Row => {
      const [values = [], baseline] = [ours, 1].map((side) => results.map((all) => of(all[side] as Figures)));
      return { work, unit, target, values, baseline };
    };
  const [compare, compareSaving] = [against(0), against(2)];
  const total = (parts: number[]) => parts.reduce((sum, part) => sum + part);
  const byProgram = (unit: Row["unit"], key: "memory" | "cpu") =>
    PROGRAMS.map((program, index) => compare(`of ${program}`, unit, (figures) => figures[key][index] ?? NaN));
  return [
    compare("idle memory of a control plane, against upstream's defaults", "MiB", ({ memory }) => total(memory), 0.8),
    ...byProgram("MiB", "memory"),
    compare("idle CPU, likewise", "m", ({ cpu }) => total(cpu), 0.6),
    ...byProgram("m", "cpu"),
    compare(`request latency at ${REQUESTS_A_SECOND} a second, likewise`, "ms", ({ samples }) => median(samples), 1.1),
    compare("its 99th percentile", "ms", ({ samples }) => percentile(samples, 99)),
    compareSaving("idle memory, with `saveMemory: true`", "MiB", ({ memory }) => total(memory)),
    compareSaving("latency, with `saveMemory: true`", "ms", ({ samples }) => median(samples)),
  ];
}

type Figures = Record<"memory" | "cpu" | "samples", number[]>;

async function measure(stacks: Stack[]): Promise<Figures[]> {
  // At once, since the younger would still hold more of its start-up garbage.
  await Promise.all(stacks.map((stack) => stack.change("up")));
  await sleep(SETTLE_MS);
  const cpu = await cpuDuring(stacks, PROGRAMS, () => sleep(IDLE_MS));
  const memory = await Promise.all(
    stacks.map((stack) => Promise.all(PROGRAMS.map((program) => privateMemory(stack, program)))),
  );
  const samples = await latencies(stacks, steadyLoad);
  return stacks.map((_, side) => ({ memory: memory[side] ?? [], cpu: cpu[side] ?? [], samples: samples[side] ?? [] }));
}

export async function latencies(stacks: readonly Stack[], load: Load): Promise<number[][]> {
  return latenciesOf(await Promise.all(stacks.map((stack) => stack.kubeconfig())), load);
}
