/** A failure that the user can act on. It is printed without a stack trace. */
export class SandboxError extends Error {}

/** The command line is wrong. */
export class UsageError extends SandboxError {}

export class CommandError extends SandboxError {
  constructor(
    command: readonly string[],
    status: number,
    readonly output: string,
  ) {
    super(`${command.join(" ")} exited with ${status}:\n${output}`);
  }
}
