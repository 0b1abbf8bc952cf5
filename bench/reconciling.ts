import { copyFileSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { checkout, kubernetesVersion, paths, registry } from "../sandbox/layout";
import { run, times } from "./measure";
import { inSeconds, type Row } from "./report";

const [FEW, MANY] = [2, 20];
const SEED = { kubeconfig: paths.seedKubeconfig, imageRegistry: registry, system: { enabled: false } };
const CONFIG = { "seedbed:seed": SEED, "seedbed:shoots": { web: { version: kubernetesVersion, workerless: true } } };

/** A project with a backend of its own, as `--all` takes every stack there. */
class Fleet {
  private readonly cwd = mkdtempSync(join(tmpdir(), "seedbed-bench-"));
  private readonly stacks: string[];

  constructor(size: number) {
    const prefix = `fleet-${Math.random().toString(36).slice(2, 6)}`;
    this.stacks = Array.from({ length: size }, (_, index) => `${prefix}-${index}`);
    mkdirSync(join(this.cwd, "state"));
    copyFileSync(join(checkout, "Pulumi.yaml"), join(this.cwd, "Pulumi.yaml"));
    symlinkSync(join(checkout, "node_modules"), join(this.cwd, "node_modules"));
    writeFileSync(
      join(this.cwd, "program.js"),
      `module.exports = require(${JSON.stringify(join(checkout, "program.js"))});\n`,
    );
  }

  private run(...command: string[]) {
    return run(["env", `PULUMI_BACKEND_URL=file://${this.cwd}/state`, ...command], { cwd: this.cwd });
  }

  private reconcile() {
    return this.run("node", join(checkout, "bin/seedbed.js"), "reconcile", "--all");
  }

  async deploy(): Promise<void> {
    for (const stack of this.stacks) {
      writeFileSync(join(this.cwd, `Pulumi.${stack}.yaml`), stringify({ config: CONFIG }));
      await this.run("pulumi", "stack", "init", stack, "--no-select");
    }
    await this.reconcile();
  }

  /** In seconds. */
  async pass(): Promise<number> {
    const { stdout, seconds } = await this.reconcile();
    if (/\bupdated\b/.test(stdout)) throw new Error(`the pass changed something:\n${stdout}`);
    return seconds;
  }

  async remove(): Promise<void> {
    const namespaces = this.stacks.map((stack) => `shoot--${stack}--web`);
    await run([
      "kubectl",
      "--kubeconfig",
      paths.seedKubeconfig,
      "delete",
      "namespace",
      "--ignore-not-found",
      ...namespaces,
    ]);
    rmSync(this.cwd, { recursive: true });
  }
}

/** All shoots run during both passes, so that the cores which they take count alike. */
export async function reconcile(runs: number): Promise<Row[]> {
  const [few, many] = [new Fleet(FEW), new Fleet(MANY)];
  try {
    for (const fleet of [few, many]) await fleet.deploy();
    const results = await times(runs, async () => ({ few: await few.pass(), many: await many.pass() }));
    return [
      {
        work: `\`reconcile --all\` with no change, ${MANY} stacks against ${FEW}`,
        ...inSeconds(results, "many", "few"),
        target: MANY / FEW,
      },
    ];
  } finally {
    await Promise.all([few.remove(), many.remove()]);
  }
}
