import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { didYouMean } from "../components/spec/wording";
import { InputError, type Invocation, type Option } from "./command";
import { type DeployedShoot, shootsIn, type State } from "./state";

export type { DeployedShoot };

/** The options of every command that reads a deployed stack. */
export const STACK_OPTIONS = {
  stack: { value: "NAME", short: "s", description: "The Pulumi stack. Default: the selected one" },
} satisfies Record<string, Option>;

export interface DeployedStack {
  readonly shoots: readonly DeployedShoot[];
}

/** Reads a stack's state through the Pulumi CLI, from the current folder's project. */
export async function readDeployed({ values: { stack } }: Pick<Invocation, "values">): Promise<DeployedStack> {
  const args = ["stack", "export", "--show-secrets", "--non-interactive", ...(stack ? [`--stack=${stack}`] : [])];
  const { stdout } = await promisify(execFile)("pulumi", args, { maxBuffer: 2 ** 29 }).catch(
    (error: { code?: unknown; stderr?: string }) => {
      if (error.code === "ENOENT")
        throw new Error("pulumi: not found on PATH; install the Pulumi CLI, which holds the way to the stack's state");
      const reason = error.stderr?.trim().replace(/^error: /, "") || "Pulumi gave no reason";
      if (/no stack|no Pulumi\.yaml|no current project|fully qualified/i.test(reason)) {
        throw new InputError(
          `--stack: ${reason}\nRun this in the Pulumi project's folder, with a name from \`pulumi stack ls\`.`,
        );
      }
      throw new Error(`the stack cannot be read: ${reason}`);
    },
  );
  return { shoots: shootsIn(JSON.parse(stdout) as State, projectFolder()) };
}

/** Pulumi runs a program in its project's folder, so that is where a relative `seed.kubeconfig` starts. */
function projectFolder(folder = process.cwd()): string {
  if (["yaml", "yml", "json"].some((extension) => existsSync(join(folder, `Pulumi.${extension}`)))) return folder;
  return dirname(folder) === folder ? process.cwd() : projectFolder(dirname(folder));
}

export function shootNamed({ shoots }: DeployedStack, name: string): DeployedShoot {
  const shoot = shoots.find((candidate) => candidate.name === name);
  if (shoot) return shoot;
  const names = shoots.map((candidate) => candidate.name);
  const remedy =
    names.length > 0
      ? didYouMean(name, names, "see `seedbed status` for its shoots")
      : "add it to the config and run `pulumi up`";
  throw new InputError(`the stack has no shoot "${name}"; ${remedy}`);
}

/** The way into a shoot, as its administrator. */
export function adminOf({ name, kubeconfig }: DeployedShoot): { kubeconfig: string } {
  if (!kubeconfig) throw new Error(`shoot ${name} has no kubeconfig yet; run \`pulumi up\` until it succeeds`);
  return { kubeconfig };
}
