/** A failure that the user can act on. It is printed without a stack trace. */
export class SandboxError extends Error {}

/** The command line is wrong. */
export class UsageError extends SandboxError {}
