import { commands, type SandboxCommand } from "./commands";
import { isInside, repeatOutside } from "./exec";
import { SandboxError, UsageError } from "./support/errors";
import { say } from "./support/progress";

const INVOCATION = "npm run -s sandbox --";

function overview(): string {
  const rows = Object.entries(commands).map(([name, { summary }]) => `  ${name.padEnd(13)}${summary}`);
  return [`Usage: ${INVOCATION} COMMAND [--help]`, "", ...rows].join("\n");
}

function help({ usage, summary, details }: SandboxCommand): string {
  return [`Usage: ${INVOCATION} ${usage}`, "", `  ${summary}`, ...(details ? ["", details] : [])].join("\n");
}

async function main(argv: string[]): Promise<number> {
  const [name = "", ...args] = argv;
  const command = Object.hasOwn(commands, name) ? commands[name] : undefined;
  // What follows exec's first argument belongs to the command that it runs.
  const ownArguments = name === "exec" ? args.slice(0, 1) : argv;
  if (name === "help" || ownArguments.some((arg) => arg === "--help" || arg === "-h")) {
    console.log(command ? help(command) : overview());
    return 0;
  }
  try {
    if (!command) throw new UsageError(name ? `unknown command "${name}"` : "a command is needed");
    returnToCaller();
    const repeated = name === "exec" && isInside() ? undefined : repeatOutside(argv);
    return (await (repeated ?? command.run(args))) ?? 0;
  } catch (error) {
    if (!(error instanceof SandboxError)) throw error;
    say(`error: ${error.message}`);
    if (!(error instanceof UsageError)) return 1;
    say(`\n${command ? help(command) : overview()}`);
    return 2;
  }
}

/** npm runs its scripts in the checkout, and notes where it was called. */
function returnToCaller(): void {
  if (process.env.npm_lifecycle_event === "sandbox" && process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);
  delete process.env.npm_lifecycle_event;
}

void main(process.argv.slice(2)).then((status) => (process.exitCode = status));
