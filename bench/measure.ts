import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { checkout } from "../sandbox/layout";

export interface Run {
  readonly seconds: number;
  /** The most that the process and its descendants held at once, in MiB, counting shared pages once. */
  readonly peak: number;
  readonly stdout: string;
}

export interface RunOptions {
  readonly cwd?: string;
  readonly input?: string;
  /** Sampling memory costs time, so a run is measured for one or the other. */
  readonly memory?: boolean;
}

export async function run([command = "", ...args]: readonly string[], options: RunOptions = {}): Promise<Run> {
  const { cwd = checkout, input, memory } = options;
  const started = performance.now();
  const child = spawn(command, args, { cwd });
  let peak = 0;
  const sampler = memory ? setInterval(() => (peak = Math.max(peak, treeMemory(child.pid ?? 0))), 200) : undefined;
  child.stdin.end(input);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  clearInterval(sampler);
  if (code !== 0) throw new Error(`${command} ${args.join(" ")} failed:\n${stdout.slice(-3000)}${stderr}`);
  return { seconds: (performance.now() - started) / 1000, peak, stdout };
}

/** A field of a process's `smaps_rollup`, in MiB; 0 once the process is gone. */
export function memoryOf(pid: number, field: "Pss" | "Anonymous"): number {
  return Number(new RegExp(`^${field}: +(\\d+)`, "m").exec(readProc(`${pid}/smaps_rollup`))?.[1] ?? 0) / 1024;
}

export function processIds(): number[] {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map(Number);
}

export function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}

function treeMemory(root: number): number {
  const parents = processIds().map((pid) => ({
    pid,
    parent: Number(/\) \S (\d+)/.exec(readProc(`${pid}/stat`))?.[1]),
  }));
  const total = (pid: number): number =>
    parents.filter(({ parent }) => parent === pid).reduce((sum, child) => sum + total(child.pid), memoryOf(pid, "Pss"));
  return total(root);
}

export async function times<T>(count: number, measure: () => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  while (results.length < count) results.push(await measure());
  return results;
}

export async function secondsFor(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}
