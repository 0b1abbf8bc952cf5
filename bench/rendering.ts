import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { kubernetesVersion } from "../sandbox/layout";
import { run, type Run, times } from "./measure";
import type { Row } from "./report";

async function renderShoots(count: number, memory = false): Promise<Run> {
  const folder = mkdtempSync(join(tmpdir(), "seedbed-bench-"));
  const shoots = Object.fromEntries(
    Array.from({ length: count }, (_, index) => [`shoot-${index}`, { version: kubernetesVersion }]),
  );
  const file = join(folder, "Pulumi.bench.yaml");
  writeFileSync(file, JSON.stringify({ config: { "seedbed:shoots": shoots } }));
  try {
    return await run(["node", "bin/seedbed.js", "render", file, "--json"], { memory });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export async function render(runs: number): Promise<Row[]> {
  const results = await times(runs, async () => ({
    one: await renderShoots(1),
    ten: await renderShoots(10),
    hundred: await renderShoots(100, true),
  }));
  const hundred = results.map((result) => result.hundred);
  return [
    { work: "`seedbed render` of one shoot", unit: "s", values: results.map(({ one }) => one.seconds) },
    {
      work: "of 100 shoots, against 10",
      unit: "s",
      values: hundred.map(({ seconds }) => seconds),
      baseline: results.map(({ ten }) => ten.seconds),
      target: 10,
    },
    { work: "its peak memory", unit: "MiB", values: hundred.map(({ peak }) => peak), target: 1024 },
  ];
}
