import { parseArgs } from "node:util";
import { didYouMean } from "../components/spec/wording";
import { type Command, EXIT, InputError, type Invocation } from "./command";
import { ownPackage } from "./own-package";
import { table } from "./table";

/** Each is loaded only when it is run: Pulumi's SDK alone takes half a second. */
const COMMANDS: Readonly<Record<string, { readonly summary: string; load(): { command: Command } }>> = {
  init: { summary: "Write a Pulumi project for your clusters", load: () => require("./init") },
  render: { summary: "Print the objects that a stack file would create", load: () => require("./render") },
  config: { summary: "Print a stack's merged config, and where each value came from", load: () => require("./config") },
  check: { summary: "Judge stack files, then run the policies on what they render", load: () => require("./check") },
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
  join: { summary: "Get what a machine of your own needs to join a shoot", load: () => require("./join") },
  backup: { summary: "Take, list or verify a shoot's snapshots", load: () => require("./backup") },
  recover: {
    summary: "Put a shoot's keys from its bucket into a stack that has lost them",
    load: () => require("./recover"),
  },
};

/** Runs a command line, and resolves with its exit status. */
export async function dispatch([name, ...words]: readonly string[]): Promise<number> {
  if (name === undefined) throw new InputError(overview());
  if (name === "help" && words[0]) return dispatch([words[0], "--help"]);
  if (["help", "--help", "-h"].includes(name)) return print(overview());
  if (name === "--version") return print(ownPackage().version);
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name]?.load().command : undefined;
  if (!command) throw new InputError(`seedbed: "${name}" is not a command; ${didYouMean(name, Object.keys(COMMANDS))}`);
  if (words.includes("--help") || words.includes("-h")) return print(help(name, command));
  return command.run(invocationOf(name, command, words));
}

function print(text: string): number {
  process.stdout.write(`${text}\n`);
  return EXIT.ok;
}

export function invocationOf(name: string, command: Command, words: readonly string[]): Invocation {
  const wrong = (what: string) => new InputError(`seedbed ${name}: ${what}\n${usage(name, command)}`);
  const options = Object.entries(command.options).map(
    ([long, { value, short }]) => [long, { type: value ? "string" : "boolean", ...(short && { short }) }] as const,
  );
  const { positionals, tokens } = parseArgs({
    args: [...words],
    options: Object.fromEntries(options),
    strict: false,
    tokens: true,
  });
  const values: Record<string, string> = {};
  const switches = new Set<string>();
  for (const token of tokens.filter((candidate) => candidate.kind === "option")) {
    const option = Object.hasOwn(command.options, token.name) ? command.options[token.name] : undefined;
    if (!option) {
      const known = [...Object.keys(command.options), "help"].map((long) => `--${long}`);
      throw wrong(`${token.rawName} is not an option; ${didYouMean(token.rawName, known)}`);
    }
    if (!option.value && token.value !== undefined) throw wrong(`${token.rawName} takes no value`);
    if (!option.value) switches.add(token.name);
    else if (!token.value || (!token.inlineValue && token.value.startsWith("--")))
      throw wrong(`${token.rawName} needs a ${option.value}`);
    else values[token.name] = token.value;
  }
  const missing = command.arguments.filter((argument) => !argument.startsWith("["))[positionals.length];
  if (missing) throw wrong(`${missing} is missing`);
  if (positionals.length > command.arguments.length && !command.arguments.at(-1)?.endsWith("..."))
    throw wrong(`"${positionals[command.arguments.length]}" is one argument too many`);
  return { args: positionals, values, switches };
}

function usage(name: string, command: Command): string {
  const options = Object.entries(command.options).map(([long, { value }]) => `[--${long}${value ? ` ${value}` : ""}]`);
  return `Usage: ${["seedbed", name, ...command.arguments, ...options].join(" ")}`;
}

function help(name: string, command: Command): string {
  const options = Object.entries(command.options).map(([long, { value, short, description }]) => {
    return [`${short ? `-${short}, ` : ""}--${long}${value ? ` ${value}` : ""}`, description] as const;
  });
  return [
    usage(name, command),
    command.description,
    `Options:\n${columns([...options, ["-h, --help", "Show this text"]])}`,
    `Example:\n  ${command.example}`,
  ].join("\n\n");
}

function overview(): string {
  return [
    "Usage: seedbed COMMAND [--help]",
    `Commands:\n${columns(Object.entries(COMMANDS).map(([name, { summary }]) => [name, summary]))}`,
    "Exit status: 0 fine, 1 a mandatory policy is broken or a shoot is not healthy, 2 the input is wrong, 3 something could not be reached.",
    "Example:\n  seedbed render Pulumi.dev.yaml",
  ].join("\n\n");
}

function columns(rows: readonly (readonly [string, string])[]): string {
  return table(rows, "  ");
}
