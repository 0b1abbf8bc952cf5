import { withEmptyProgram } from "./empty";
import { times } from "./measure";
import type { Row } from "./report";
import { Stack } from "./stack";

export function unchanged(runs: number): Promise<Row[]> {
  return Stack.with({}, (stack) =>
    withEmptyProgram("stock", (upStock) =>
      withEmptyProgram("loadedAsSeedbed", async (upLoaded) => {
        await stack.change("up");
        // These are short, and so the more easily disturbed.
        const results = await times(runs * 3, async () => ({
          ours: (await stack.change("up")).seconds,
          stock: await upStock(),
          loaded: await upLoaded(),
        }));
        const peaks = await times(runs, async () => (await stack.change("up", { memory: true })).peak);
        const values = results.map(({ ours }) => ours);
        return [
          {
            work: "`up` with no change, against a program with no objects",
            unit: "s",
            values,
            baseline: results.map(({ stock }) => stock),
            target: 2,
          },
          {
            work: "against that program under Seedbed's loader",
            unit: "s",
            values,
            baseline: results.map(({ loaded }) => loaded),
          },
          { work: "peak memory of `up` with no change", unit: "MiB", values: peaks, target: 700 },
        ];
      }),
    ),
  );
}
