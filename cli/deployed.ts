import { execFile, type ExecFileException } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { didYouMean } from "../components/spec/wording";
import { InputError, type Option } from "./command";
import { type DeployedShoot, shootsIn, type State } from "./state";

/** The options of every command that reads a deployed stack. */
export const STACK_OPTIONS = {
  stack: { value: "NAME", short: "s", description: "The Pulumi stack. Default: the selected one" },
} satisfies Record<string, Option>;

/** Reads a stack's state through the Pulumi CLI, from the current folder's project. */
export async function readShoots(stack: string | undefined): Promise<DeployedShoot[]> {
  const args = ["stack", "export", "--show-secrets", "--non-interactive", ...(stack ? [`--stack=${stack}`] : [])];
  const { stdout } = await promisify(execFile)("pulumi", args, { maxBuffer: 2 ** 29 }).catch(explainFailure);
  return shootsIn(JSON.parse(stdout) as State, projectFolder());
}

function explainFailure({ code, stderr }: ExecFileException): never {
  if (code === "ENOENT")
    throw new Error("pulumi: not found on PATH; install the Pulumi CLI, which holds the way to the stack's state");
  const reason = stderr?.trim().replace(/^error: /, "") || "Pulumi gave no reason";
  const remedy = "Run this in the Pulumi project's folder, with a name from `pulumi stack ls`.";
  if (/no stack|no Pulumi\.yaml|no current project|fully qualified/i.test(reason))
    throw new InputError(`--stack: ${reason}\n${remedy}`);
  throw new Error(`the stack cannot be read: ${reason}`);
}

/** Pulumi runs a program in its project's folder, so that is where a relative `seed.kubeconfig` starts. */
function projectFolder(folder = process.cwd()): string {
  if (["yaml", "yml", "json"].some((extension) => existsSync(join(folder, `Pulumi.${extension}`)))) return folder;
  return dirname(folder) === folder ? process.cwd() : projectFolder(dirname(folder));
}

export function shootNamed(shoots: readonly DeployedShoot[], name: string): DeployedShoot {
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
