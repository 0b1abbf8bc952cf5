/** Something wrong or doubtful in the config. */
export interface Problem {
  /** Dotted, such as `shoots.web.version`. */
  readonly path: string;
  /** The value, what is wrong with it, and the remedy. Never a credential. */
  readonly message: string;
  /** A warning does not stop the run. */
  readonly warning?: boolean;
  /** Other paths that the verdict rests on. If one of them is itself invalid, the problem is not reported. */
  readonly reads?: readonly string[];
}

export function formatProblem({ path, message, warning }: Problem): string {
  return `${warning ? "warning: " : ""}${path}: ${message}`;
}

/** Carries every problem of a config that has at least one error. */
export class SpecError extends Error {
  /** Makes Pulumi print the message without a stack trace. */
  readonly __pulumiRunError = true;

  constructor(readonly problems: readonly Problem[]) {
    super(problems.map(formatProblem).join("\n"));
  }
}
