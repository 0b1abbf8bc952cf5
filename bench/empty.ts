import { copyFileSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { checkout } from "../sandbox/layout";
import { run } from "./measure";

const PROGRAM =
  'new (require("@pulumi/kubernetes").Provider)("seed", { kubeconfig: process.env.SEEDBED_SEED_KUBECONFIG });\n';

/** Each writes a project with one provider and no objects. */
const PROJECTS = {
  /** Nothing is compiled, which is the fastest that Pulumi's own options allow. */
  stock(folder: string): void {
    writeFileSync(
      join(folder, "Pulumi.yaml"),
      stringify({ name: "seedbed", main: "index.js", runtime: { name: "nodejs", options: { typescript: false } } }),
    );
    writeFileSync(join(folder, "index.js"), PROGRAM);
  },
  loadedAsSeedbed(folder: string): void {
    copyFileSync(join(checkout, "Pulumi.yaml"), join(folder, "Pulumi.yaml"));
    symlinkSync(join(checkout, "bin"), join(folder, "bin"));
    writeFileSync(join(folder, "index.ts"), PROGRAM);
  },
};

/** Deploys a program with no objects. `use` gets a function that times one more `up` of it. */
export async function withEmptyProgram<T>(
  project: keyof typeof PROJECTS,
  use: (up: () => Promise<number>) => Promise<T>,
): Promise<T> {
  const cwd = mkdtempSync(join(tmpdir(), "seedbed-bench-"));
  const stack = `bench-${cwd.slice(-6)}`;
  const up = async () =>
    (await run(["pulumi", "up", "--yes", "--skip-preview", "--non-interactive", "--stack", stack], { cwd })).seconds;
  PROJECTS[project](cwd);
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
