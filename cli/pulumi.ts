/** The Pulumi CLI, which alone holds the way to a stack's state and the key to its secrets. */
import { execFile, type ExecFileException } from "node:child_process";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { projectFile } from "../components/config/project";
import { InputError, type Option } from "./command";

/** Also in Pulumi.yaml, where a Pulumi that is this old does not look yet. */
export const OLDEST_PULUMI = "3.208.0";

/** The options of every command that reads a deployed stack. */
export const STACK_OPTIONS = {
  stack: { value: "NAME", short: "s", description: "The Pulumi stack. Default: the selected one" },
} satisfies Record<string, Option>;

export const CONFIG_FILE_OPTION = {
  "config-file": { value: "FILE", description: "The stack's config, if it is not Pulumi.<stack>.yaml in the project" },
} satisfies Record<string, Option>;

/** Runs a command on a stack of the current folder's project, and returns what it printed. */
export async function pulumi(stack: string | undefined, words: readonly string[], input = ""): Promise<string> {
  const args = [...words, "--non-interactive", ...(stack ? [`--stack=${stack}`] : [])];
  const running = promisify(execFile)("pulumi", args, { maxBuffer: 2 ** 29 });
  // A command that fails early does not read it.
  running.child.stdin?.on("error", () => undefined).end(input);
  return (await running.catch(explainFailure)).stdout;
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

export function refuseOneAmongAll(switches: ReadonlySet<string>, ...choices: (string | undefined)[]): void {
  if (switches.has("all") && choices.some(Boolean))
    throw new InputError("--all: takes every stack, so it goes with no shoot, --stack or --config-file; leave one out");
}

/** The names of the project's stacks in the backend. */
export async function stackNames(): Promise<string[]> {
  const stacks = JSON.parse(await pulumi(undefined, ["stack", "ls", "--json"])) as { name: string }[];
  return stacks.map(({ name }) => name).sort();
}

export async function selectedStack(): Promise<string> {
  return (await pulumi(undefined, ["stack", "--show-name"])).trim();
}

/** Pulumi runs a program in its project's folder, so that is where a relative `seed.kubeconfig` starts. */
export function projectFolder(): string {
  return dirname(projectFile() ?? join(process.cwd(), "Pulumi.yaml"));
}
