import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { checkout } from "../sandbox/layout";
import { run } from "./measure";
import { UNATTENDED } from "./stack";

/** As program.js starts Seedbed. */
const PROGRAM = `require(${JSON.stringify(join(checkout, "bin/sources"))})(require.resolve("./empty.ts"));\n`;

/** Deploys a program with no resources. `use` gets a function that times one more `up` of it. */
export async function withEmptyProgram<T>(use: (up: () => Promise<number>) => Promise<T>): Promise<T> {
  const cwd = mkdtempSync(join(tmpdir(), "seedbed-bench-"));
  const stack = `bench-${cwd.slice(-6)}`;
  const up = async () => (await run(["pulumi", "up", ...UNATTENDED, "--stack", stack], { cwd })).seconds;
  const runtime = { name: "nodejs", options: { typescript: false } };
  writeFileSync(join(cwd, "Pulumi.yaml"), stringify({ name: "seedbed", main: "index.js", runtime }));
  writeFileSync(join(cwd, "index.js"), PROGRAM);
  writeFileSync(join(cwd, "empty.ts"), 'import "@pulumi/pulumi";\n');
  symlinkSync(join(checkout, "node_modules"), join(cwd, "node_modules"));
  await run(["pulumi", "stack", "init", stack, "--no-select"], { cwd });
  try {
    await up();
    return await use(up);
  } finally {
    await run(["pulumi", "stack", "rm", stack, "--yes", "--force"], { cwd });
    rmSync(cwd, { recursive: true });
  }
}
