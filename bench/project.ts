import { copyFileSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { checkout } from "../sandbox/layout";
import { run } from "./measure";

/** Makes a project that is loaded as Seedbed is, and runs one of `programs/`. `use` gets a function that times an `up`. */
export async function withProgram<T>(program: "empty" | "bare" | "keyed", input: unknown, use: (up: () => Promise<number>) => Promise<T>): Promise<T> {
  const cwd = mkdtempSync(join(tmpdir(), "seedbed-bench-"));
  const stack = `bench-${cwd.slice(-6)}`;
  copyFileSync(join(checkout, "Pulumi.yaml"), join(cwd, "Pulumi.yaml"));
  for (const folder of ["node_modules", "bin"]) symlinkSync(join(checkout, folder), join(cwd, folder));
  symlinkSync(join(__dirname, "programs", `${program}.ts`), join(cwd, "index.ts"));
  writeFileSync(join(cwd, "input.json"), JSON.stringify(input), { mode: 0o600 });
  await run(["pulumi", "stack", "init", stack, "--no-select"], { cwd });
  try {
    return await use(async () => (await run(["pulumi", "up", "--yes", "--skip-preview", "--non-interactive", "--stack", stack], { cwd })).seconds);
  } finally {
    // Its objects go with the shoot's namespace.
    await run(["pulumi", "stack", "rm", stack, "--yes", "--force"], { cwd });
    rmSync(cwd, { recursive: true });
  }
}
