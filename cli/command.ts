import { parseDuration } from "../components/kubernetes/units";
import { formatProblem, type Problem } from "../components/spec/problems";
import { show } from "../components/spec/wording";

export const EXIT = {
  ok: 0,
  /** A mandatory policy is broken, or a shoot is not healthy. */
  failed: 1,
  wrongInput: 2,
  /** Pulumi, the seed or a shoot did not give what was asked. */
  unavailable: 3,
} as const;

export interface Option {
  readonly description: string;
  /** What the option takes, such as `NAME`. Without it, the option is a switch. */
  readonly value?: string;
  readonly short?: string;
}

export interface Invocation {
  /** One for each of the command's `arguments`. */
  readonly args: readonly string[];
  /** The options that take a value, by long name. */
  readonly values: Readonly<Partial<Record<string, string>>>;
  /** The long names of the switches that were given. */
  readonly switches: ReadonlySet<string>;
}

/** What `cli/<name>.ts` exports as `command`. The usage line is made from `arguments` and `options`. */
export interface Command {
  /** Such as `FILE`; one in brackets, such as `[SHOOT]`, may be left out, and the last may repeat, as `FILE...`. */
  readonly arguments: readonly string[];
  readonly description: string;
  readonly example: string;
  readonly options: Readonly<Record<string, Option>>;
  /** Resolves with the exit status. An InputError or a SpecError ends in status 2, any other error in 3; only the message is printed. */
  run(invocation: Invocation): Promise<number>;
}

/** The user asked for something that cannot be right. */
export class InputError extends Error {}

/** `allowed` words the range, and the remedy. */
export function secondsOfTTL(ttl: string, shortest: number, longest: number, allowed: string, option = "ttl"): number {
  const seconds = parseDuration(ttl) ?? 0;
  if (seconds < shortest || seconds > longest)
    throw new InputError(`--${option}: ${show(ttl)} is not a duration ${allowed}`);
  return seconds;
}

export function printProblems(problems: readonly Problem[]): void {
  for (const problem of problems) process.stderr.write(`${formatProblem(problem)}\n`);
}

export function printJSON(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, undefined, 2)}\n`);
}
