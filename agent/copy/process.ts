/** Runs a program of Kubernetes beside the copy's etcd. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, Rest } from "../../components/runtime/rest";
import { inScratch } from "../files";
import type { Program } from "./order";

const START_SECONDS = 180;
const LOG_CHARACTERS = 2 ** 14;
/** Whatever a program dials by its own HTTP client goes to a port on which nothing listens. */
const CUT_OFF = { HTTPS_PROXY: "http://127.0.0.1:1", HTTP_PROXY: "http://127.0.0.1:1" };

/** Its message is the program's own complaint. */
export class StartFailure extends Error {}

/** Undefined takes a flag away. */
export type OwnFlags = Readonly<Record<string, string | number | boolean | undefined>>;

export const flagNameOf = (argument: string) => /^--([^=]+)/.exec(argument)?.[1] ?? "";

export function withFlags(program: Program, own: OwnFlags, files: Program["files"] = {}): Program {
  const given = program.args.filter((argument) => !(flagNameOf(argument) in own));
  const added = Object.entries(own).flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`));
  return { ...program, args: [...given, ...added], files: { ...program.files, ...files } };
}

/** A client of a server on this pod's loopback, which nobody else can be. */
export function onLoopback(port: number, token: string) {
  const options = { rejectUnauthorized: false, headers: { authorization: `Bearer ${token}` } };
  return new Rest({ server: `https://127.0.0.1:${port}`, authorize: async () => ({ options }) });
}

/** Runs it for as long as `work` takes, which begins once `check` has passed. */
export function whileRunning<T>(program: Program, check: () => Promise<unknown>, work: () => Promise<T>): Promise<T> {
  return inScratch(async (folder) => {
    const child = spawn(program.binary, await placeFiles(program, folder), {
      env: { ...CUT_OFF, HOME: folder, TMPDIR: folder },
      cwd: folder,
      stdio: ["ignore", "ignore", "pipe"],
    });
    let log = "";
    child.stderr.on("data", (text) => (log = (log + String(text)).slice(-LOG_CHARACTERS)));
    const closed = once(child, "close").catch((error) => void (log = messageOf(error)));
    const failure = (otherwise: string) => new StartFailure((complaintIn(log) ?? otherwise).replaceAll(folder, ""));
    const ended = closed.then(() => Promise.reject(failure(`it ended with ${child.exitCode ?? child.signalCode}`)));
    try {
      for (const began = Date.now(); ; await Promise.race([ended, sleep(200)])) {
        const missing = await Promise.race([ended, check().then(() => "", messageOf)]);
        if (!missing) break;
        if (Date.now() - began > START_SECONDS * 1000) throw failure(`it does not turn ready: ${missing}`);
      }
      return await Promise.race([ended, work()]);
    } finally {
      child.kill("SIGKILL");
      await closed;
    }
  });
}

/** Writes the files below `folder`, and returns the arguments that lead there. */
async function placeFiles({ args, files = {} }: Program, folder: string): Promise<string[]> {
  const paths = new Set(Object.keys(files));
  const relocated = (text: string) => text.replace(/\/[\w./-]+/g, (path) => (paths.has(path) ? folder + path : path));
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), relocated(content), { mode: 0o600 });
  }
  return args.map(relocated);
}

/** The program's last error, without klog's header. */
export function complaintIn(log: string): string | undefined {
  const complaints = [...log.matchAll(/^(?:Error: |panic: |[EF]\d{4} [^\]]*\] )(.*(?:\n[\t |].*)*)/gm)];
  const last = complaints.at(-1)?.[1] ?? log.trim().split("\n").at(-1);
  return (
    last
      ?.replace(/^"command failed" err=/, "")
      .replace(/\s+/g, " ")
      .slice(0, 1500) || undefined
  );
}
