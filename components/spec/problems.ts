/** Something wrong or doubtful in the config. */
export interface Problem {
  /** Dotted, such as `shoots.web.version`. */
  readonly path: string;
  /** The value, what is wrong with it, and the remedy. Never a credential. */
  readonly message: string;
  /** The `file:line` that gave the value. */
  readonly place?: string;
  /** A warning does not stop the run. */
  readonly warning?: boolean;
  /** Other paths that the verdict rests on. If one of them is itself invalid, the problem is not reported. */
  readonly reads?: readonly string[];
}

/** More than anyone reads; a file with thousands of mistakes has one cause. */
const MOST_PRINTED = 500;

/** A path from its keys. A key is the user's text, so it is cut short and cannot move the terminal's cursor. */
export function dotted(root: string, ...keys: readonly PropertyKey[]): string {
  const escape = (character: string) => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  const tame = (key: string) => (key.length > 260 ? `${key.slice(0, 260)}…` : key).replace(/\p{C}|[^\S ]/gu, escape);
  return [...(root ? [root] : []), ...keys.map((key) => tame(String(key)))].join(".");
}

export function warning(path: string, message: string): Problem {
  return { path, message, warning: true };
}

export function hasErrors(problems: readonly Problem[]): boolean {
  return problems.some(({ warning }) => !warning);
}

/** Leaves out each verdict that rests on a field which is itself invalid: it was reached with a stand-in. */
export function withoutGuesses(problems: readonly Problem[], invalid: readonly string[]): Problem[] {
  const lineage = (path: string) => path.split(".").map((_, index, keys) => keys.slice(0, index + 1).join("."));
  const [exact, holders] = [new Set(invalid), new Set(invalid.flatMap(lineage))];
  const isSpoiled = (path: string) => holders.has(path) || lineage(path).some((holder) => exact.has(holder));
  return problems.filter(({ path, reads = [] }) => ![path, ...reads].some(isSpoiled));
}

export function formatProblem({ path, message, warning, place }: Problem): string {
  return `${warning ? "warning: " : ""}${path}: ${message}${place ? ` (${place})` : ""}`;
}

/** Carries every problem of a config that has at least one error. */
export class SpecError extends Error {
  /** Makes Pulumi print the message without a stack trace. */
  readonly __pulumiRunError = true;
  readonly problems: readonly Problem[];

  constructor(problems: readonly Problem[]) {
    const ordered = [...problems.filter(({ warning }) => !warning), ...problems.filter(({ warning }) => warning)];
    const more = problems.length > MOST_PRINTED ? [`and ${problems.length - MOST_PRINTED} more`] : [];
    super([...ordered.slice(0, MOST_PRINTED).map(formatProblem), ...more].join("\n"));
    this.problems = problems;
    // An error inside an `apply` is printed by its stack.
    this.stack = this.message;
  }
}

/** Throws a SpecError of the errors, if there are any. Warnings are dropped, since a stack or a `Shoot` gives them already. */
export function refuseErrors(problems: readonly Problem[]): void {
  const errors = problems.filter(({ warning }) => !warning);
  if (errors.length > 0) throw new SpecError(errors);
}
