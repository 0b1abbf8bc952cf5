import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants, readFileSync } from "node:fs";
import { constants as osConstants } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CommandError, SandboxError } from "./errors";

export type Command = readonly [program: string, ...args: string[]];

export interface RunOptions {
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly input?: string;
  /** Is given its standard error as that comes. */
  readonly onLog?: (text: string) => void;
}

/** Runs a command to its end and returns its standard output. A failure carries the end of what it printed. */
export async function run([program, ...args]: Command, { input, onLog, ...options }: RunOptions = {}): Promise<string> {
  const child = spawn(program, args, options);
  let [stdout, stderr] = ["", ""];
  child.stdout.setEncoding("utf8").on("data", (text: string) => (stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text: string) => (stderr += text));
  if (onLog) child.stderr.on("data", onLog);
  // A command that exits without reading its input is validated by its status alone.
  child.stdin.on("error", () => undefined).end(input);
  const status = await exitStatus(child);
  if (status !== 0) throw new CommandError([program, ...args], status, lastLines(stderr || stdout));
  return stdout;
}

/** Waits for a child and gives its status as a shell would. */
export async function exitStatus(child: ChildProcess): Promise<number> {
  const [code, signal] = (await once(child, "close")) as [number | null, NodeJS.Signals];
  return code ?? 128 + osConstants.signals[signal];
}

export function lastLines(text: string, count = 20): string {
  return text.trimEnd().split("\n").slice(-count).join("\n");
}

/** Retries until `check` returns true. An error counts as "not yet", and the last one is reported. */
export async function waitFor(what: string, seconds: number, check: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + seconds * 1000;
  let reason = "";
  for (let pause = 50; Date.now() < deadline; pause = Math.min(pause * 2, 1000)) {
    try {
      if (await check()) return;
    } catch (error) {
      reason = `\n${(error as Error).message}`;
    }
    await sleep(pause);
  }
  throw new SandboxError(`gave up after ${seconds} s waiting for ${what}${reason}`);
}

export function findOnPath(program: string, path = process.env.PATH ?? ""): string | undefined {
  return path
    .split(delimiter)
    .filter(Boolean)
    .map((directory) => join(directory, program))
    .find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export interface ProcessFacts {
  readonly parent: number;
  /** With the pid, this identifies a process even after pids have wrapped around. */
  readonly startTime: string;
  readonly inForeground: boolean;
}

/** What the kernel says about a process, or nothing if it has ended. */
export function processFacts(pid: number): ProcessFacts | undefined {
  const stat = readIfPresent(`/proc/${pid}/stat`);
  if (!stat) return undefined;
  // The program's name comes in parentheses and may itself hold spaces.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const [state, parent, group, , , terminalGroup] = fields;
  if (state === "Z") return undefined;
  return { parent: Number(parent), startTime: fields[19] ?? "", inForeground: group === terminalGroup };
}

export function readIfPresent(file: string): string | undefined {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    if (isGone(error)) return undefined;
    throw error;
  }
}

export function killIfRunning(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch (error) {
    if (!isGone(error)) throw error;
  }
}

/** Whether an error only says that its file, process or cgroup no longer exists. */
export function isGone(error: unknown): boolean {
  return ["ENOENT", "ESRCH", "ENODEV"].includes((error as NodeJS.ErrnoException).code ?? "");
}
