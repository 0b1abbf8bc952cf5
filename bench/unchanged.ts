import { copyFileSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { checkout } from "../sandbox/layout";
import { run, times } from "./measure";
import type { Row } from "./report";
import { Stack } from "./stack";

const provider = (name: string) => `const ${name} = new k8s.Provider("${name}", { kubeconfig: process.env.SEEDBED_SEED_KUBECONFIG });`;

/** The least that any program costs which keeps this many resources, through a provider for each of two clusters. */
const configMaps = (count: number, namespace: string) => `${provider("a")}${provider("b")}
for (let i = 0; i < ${count}; i++) new k8s.core.v1.ConfigMap("empty-" + i, { metadata: { namespace: "${namespace}" } }, { provider: i % 2 ? a : b });`;

export function unchanged(runs: number): Promise<Row[]> {
  return Stack.with({}, async (stack) => {
    await stack.change("up");
    const { resources } = (await stack.read<{ deployment: { resources: unknown[] } }>("export")).deployment;
    return withProgram(provider("seed"), (upEmpty) => withProgram(configMaps(resources.length, stack.namespace), async (upPlain) => {
      const results = await times(runs, async () => ({ ours: (await stack.change("up")).seconds, empty: await upEmpty(), plain: await upPlain() }));
      const peaks = await times(runs, async () => (await stack.change("up", { memory: true })).peak);
      const baseline = results.map(({ empty }) => empty);
      return [
        { work: "`up` with no change, against a program with no objects", unit: "s", values: results.map(({ ours }) => ours), baseline, target: 2 },
        { work: `a program of as many (${resources.length}) empty ConfigMaps, likewise`, unit: "s", values: results.map(({ plain }) => plain), baseline },
        { work: "peak memory of `up` with no change", unit: "MiB", values: peaks, target: 700 },
      ];
    }));
  });
}

/** Deploys a project like ours with another program. `use` gets a function that times one more `up`. */
async function withProgram<T>(program: string, use: (up: () => Promise<number>) => Promise<T>): Promise<T> {
  const cwd = mkdtempSync(join(tmpdir(), "seedbed-bench-"));
  const stack = `bench-${cwd.slice(-6)}`;
  const up = async () => (await run(["pulumi", "up", "--yes", "--skip-preview", "--non-interactive", "--stack", stack], { cwd })).seconds;
  copyFileSync(join(checkout, "Pulumi.yaml"), join(cwd, "Pulumi.yaml"));
  symlinkSync(join(checkout, "node_modules"), join(cwd, "node_modules"));
  writeFileSync(join(cwd, "index.ts"), `import * as k8s from "@pulumi/kubernetes";\n${program}\n`);
  await run(["pulumi", "stack", "init", stack, "--no-select"], { cwd });
  try {
    await up();
    return await use(up);
  } finally {
    // Its objects go with the shoot's namespace.
    await run(["pulumi", "stack", "rm", stack, "--yes", "--force"], { cwd });
    rmSync(cwd, { recursive: true });
  }
}
