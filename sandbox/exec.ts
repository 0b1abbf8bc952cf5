/** Runs commands in the sandbox's network, with the caller's files, and from there back in the caller's network. */
import { spawn } from "node:child_process";
import { readlinkSync } from "node:fs";
import { insideEnvironment, outsideOf } from "./environment";
import { paths } from "./layout";
import { seed } from "./machine/machine";
import { exitStatus, processFacts, run, type Command } from "./support/process";
import { typescriptProgram } from "./support/typescript";

/** The mount namespace exists for one file: with the seed's DNS, Service names resolve and all others fail at once. */
function inside(command: Command): Command {
  const withDNS = '[ ! -e /etc/resolv.conf ] || mount --bind "$0" /etc/resolv.conf; exec "$@"';
  const network = `--net=/proc/${seed.requirePid()}/ns/net`;
  return [
    "nsenter",
    network,
    "unshare",
    "--mount",
    "--propagation=slave",
    "sh",
    "-c",
    withDNS,
    paths.resolvConf,
    ...command,
  ];
}

export function exec(command: Command, cwd = process.cwd()): Promise<number> {
  if (isInside()) return standIn(command, process.env, cwd);
  return standIn(inside(command), insideEnvironment(process.env), cwd);
}

/** Like `exec`, but returns the output and fails on an error. */
export function capture(command: Command, cwd: string): Promise<string> {
  return run(inside(command), { cwd, env: insideEnvironment(process.env) });
}

export function isInside(): boolean {
  const { pid } = seed;
  return (
    Boolean(pid && outsideOf(process.env)) && readlinkSync("/proc/self/ns/net") === readlinkSync(`/proc/${pid}/ns/net`)
  );
}

/** Repeats this command line outside the sandbox, where there is an uplink. Does nothing if it is outside already. */
export function repeatOutside(args: readonly string[]): Promise<number> | undefined {
  const outside = outsideOf(process.env);
  if (!outside) return undefined;
  const enter: Command = [
    "nsenter",
    `--target=${outside.pid}`,
    "--net",
    "--mount",
    "sh",
    "-c",
    'cd "$0" && exec "$@"',
    process.cwd(),
  ];
  return standIn([...enter, ...typescriptProgram("cli.ts"), ...args], outside.env, process.cwd());
}

/** Runs a command as if this process had become it: same terminal, same signals, same exit status. */
function standIn(command: Command, env: NodeJS.ProcessEnv, cwd: string): Promise<number> {
  const child = spawn("setpriv", ["--pdeathsig=KILL", "--", ...command], { cwd, env, stdio: "inherit" });
  const forward = (signal: NodeJS.Signals): void => {
    // A terminal sends Ctrl-C to the child too, and Pulumi takes a second one as an order to abandon its state.
    if (signal !== "SIGINT" || !processFacts(process.pid)?.inForeground) child.kill(signal);
  };
  const signals = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;
  for (const signal of signals) process.on(signal, forward);
  return exitStatus(child).finally(() => signals.forEach((signal) => process.off(signal, forward)));
}
