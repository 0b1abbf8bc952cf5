import { times } from "./measure";
import { withProgram } from "./project";
import { record } from "./recording";
import type { Row } from "./report";
import { Stack } from "./stack";

export function unchanged(runs: number): Promise<Row[]> {
  return Stack.with({}, (stack) => withShootOf("bare", (upBare) => withShootOf("keyed", (upKeyed) => withProgram("empty", {}, async (upEmpty) => {
    await stack.change("up");
    await upEmpty();
    const results = await times(runs, async () => ({ ours: (await stack.change("up")).seconds, empty: await upEmpty(), bare: await upBare(), keyed: await upKeyed() }));
    const peaks = await times(runs, async () => (await stack.change("up", { memory: true })).peak);
    const baseline = results.map(({ empty }) => empty);
    return [
      { work: "`up` with no change, against a program with no objects", unit: "s", values: results.map(({ ours }) => ours), baseline, target: 2 },
      { work: "the bare program, likewise", unit: "s", values: results.map(({ bare }) => bare), baseline },
      { work: "the bare program with a shoot's keys, likewise", unit: "s", values: results.map(({ keyed }) => keyed), baseline },
      { work: "peak memory of `up` with no change", unit: "MiB", values: peaks, target: 700 },
    ];
  }))));
}

/** Hands a full shoot over to another program. `use` gets a function that times one more `up` of that. */
function withShootOf<T>(program: "bare" | "keyed", use: (up: () => Promise<number>) => Promise<T>): Promise<T> {
  return Stack.with({}, async (stack) => {
    await stack.change("up");
    const recording = await record(stack);
    await stack.removeNamespace();
    return withProgram(program, recording, (up) => up().then(() => use(up)));
  });
}
