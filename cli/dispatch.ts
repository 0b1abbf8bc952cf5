import { Command as Parser, CommanderError, InvalidArgumentError } from "commander";
import { type Command, EXIT, InputError, type Invocation } from "./command";
import { ownPackage } from "./own-package";

/** Each is loaded only when it is run: Pulumi's SDK alone takes half a second. */
const COMMANDS: Readonly<Record<string, { readonly summary: string; load(): { command: Command } }>> = {
  init: { summary: "Write a Pulumi project for your clusters", load: () => require("./init") },
  render: { summary: "Print the objects that a stack file would create", load: () => require("./render") },
  config: { summary: "Print a stack's merged config, and where each value came from", load: () => require("./config") },
  check: { summary: "Validate stack files, then run the policies on what they render", load: () => require("./check") },
  images: { summary: "List the images that stack files have pulled", load: () => require("./images") },
  preflight: { summary: "Ask the seed whether a stack file can work there", load: () => require("./preflight") },
  status: { summary: "Show the health of a deployed stack's shoots", load: () => require("./status") },
  reconcile: {
    summary: "Renew, repair and follow schedules, with nobody watching",
    load: () => require("./reconcile"),
  },
  kubeconfig: {
    summary: "Get a short-lived kubeconfig for a shoot",
    load: () => require("./kubeconfig"),
  },
  access: { summary: "List who can do what in a shoot, or revoke a credential", load: () => require("./access") },
  test: { summary: "Run small pods in a shoot, and say what works", load: () => require("./test") },
  join: { summary: "Get what a machine of your own needs to join a shoot", load: () => require("./join") },
  backup: { summary: "Take, list or verify a shoot's snapshots", load: () => require("./backup") },
  past: { summary: "Run a command against a read-only copy of a shoot as it was", load: () => require("./past") },
  history: { summary: "List what was created, changed and deleted in a shoot", load: () => require("./history") },
  undelete: { summary: "Bring back one object, or a namespace with its contents", load: () => require("./undelete") },
  rehearse: { summary: "Try the stack file's version on a copy of a shoot's data", load: () => require("./rehearse") },
  import: { summary: "Prepare a stack to take over a running kubeadm cluster", load: () => require("./import") },
  export: { summary: "Write what kubeadm needs to run a shoot without Seedbed", load: () => require("./export") },
  recover: {
    summary: "Put a shoot's keys from its bucket into a stack that has lost them",
    load: () => require("./recover"),
  },
};

const EXIT_STATUSES =
  "Exit status: 0 fine, 1 a mandatory policy is broken or a shoot is not healthy, 2 the input is wrong, 3 something could not be reached.";

/** Runs a command line, and resolves with its exit status. */
export async function dispatch(words: readonly string[], commands = COMMANDS): Promise<number> {
  let status: number = EXIT.ok;
  let complaint = "";
  const program = new Parser("seedbed")
    .version(ownPackage().version, "--version")
    .enablePositionalOptions()
    .addHelpText("after", `\n${EXIT_STATUSES}\n\nExample:\n  seedbed render Pulumi.dev.yaml`)
    .configureHelp({ helpWidth: 160 })
    .configureOutput({ writeErr: (text) => (complaint += text) })
    .exitOverride();
  for (const [name, { summary, load }] of Object.entries(commands)) {
    const parser = program.command(name).summary(summary);
    if (!words.slice(0, 2).includes(name)) continue;
    const { command } = load();
    define(parser, command).action(async () => void (status = await command.run(invocationOf(parser))));
  }
  try {
    await program.parseAsync(words, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode !== 0) throw new InputError(complaint.trim());
  }
  return status;
}

function define(parser: Parser, { arguments: args, description, options, example }: Command): Parser {
  parser.description(description).addHelpText("after", `\nExample:\n  ${example}`);
  for (const argument of args) parser.argument(argument.startsWith("[") ? argument : `<${argument}>`);
  for (const [long, { value, short, description: text }] of Object.entries(options)) {
    const flags = `${short ? `-${short}, ` : ""}--${long}`;
    if (value) parser.option(`${flags} <${value}>`, text, (given) => givenValue(given, value));
    else parser.option(flags, text);
  }
  return parser.showHelpAfterError(`Usage: seedbed ${parser.name()} ${parser.usage()}`);
}

/** An unset shell variable leaves nothing, or the next option, in the value's place. */
function givenValue(given: string, what: string): string {
  if (!given || given.startsWith("--")) throw new InvalidArgumentError(`It needs a ${what}.`);
  return given;
}

function invocationOf(parser: Parser): Invocation {
  const given = parser.options.map((option): [string, unknown] => [
    option.name(),
    parser.getOptionValue(option.attributeName()),
  ]);
  return {
    args: parser.args,
    values: Object.fromEntries(given.filter((entry): entry is [string, string] => typeof entry[1] === "string")),
    switches: new Set(given.flatMap(([name, value]) => (value === true ? name : []))),
  };
}
