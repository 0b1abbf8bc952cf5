import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { kubernetesVersion } from "../sandbox/layout";
import { run, type Run, times } from "./measure";
import { inSeconds, type Row } from "./report";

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
  const results = await times(runs, async () => {
    const [one, ten, hundred] = [await renderShoots(1), await renderShoots(10), await renderShoots(100, true)];
    return { one: one.seconds, ten: ten.seconds, hundred: hundred.seconds, peak: hundred.peak };
  });
  return [
    { work: "`seedbed render` of one shoot", ...inSeconds(results, "one") },
    { work: "of 100 shoots, against 10", ...inSeconds(results, "hundred", "ten"), target: 10 },
    { work: "its peak memory", unit: "MiB", values: results.map(({ peak }) => peak), target: 1024 },
  ];
}
