/** What a host is like. Asking writes nothing to it. */
import { hostOf } from "../kubernetes/addresses";
import type { Call } from "./script";
import { type Login, NoAnswer, Session } from "./ssh";

/** What Seedbed notes on a host once it has set it up. Stored: add fields, never change one. */
export interface Applied {
  readonly version: string;
  /** A checksum of the settings whose change needs a drain. */
  readonly kubelet: string;
  /** A checksum of the CAs that it was given. */
  readonly trust: string;
}

export interface HostFacts {
  /** How far its clock is ahead. */
  readonly skewSeconds: number;
  readonly architecture: string;
  readonly hasSystemd: boolean;
  readonly machineID: string;
  readonly hasCgroupV2: boolean;
  readonly addresses: readonly string[];
  readonly usesResolved: boolean;
  /** Of any cluster, and running or not. */
  readonly hasKubelet: boolean;
  readonly kubeletRuns: boolean;
  /** The version of the programs that Seedbed has put there. */
  readonly installed?: string;
  /** The shoot's endpoint, if that answers here and not there. */
  readonly unreachable?: string;
  /** A container runtime that Seedbed did not install. */
  readonly runtime?: {
    readonly socket: string;
    readonly isStopped: boolean;
    readonly lacksCRI: boolean;
    readonly lacksCNI: boolean;
  };
  /** That of its kubelet, or else of such a runtime. */
  readonly cgroupDriver: string;
  /** In PEM, and empty if it has none. */
  readonly certificates: Readonly<Record<"trust" | "client" | "serving", string>>;
  readonly applied?: Applied;
  /** The checksums of the settings that Seedbed has put there, by path. */
  readonly files: Readonly<Record<string, string>>;
}

export type Probed = { readonly facts: HostFacts } | { readonly fault: string; readonly isSilent: boolean };

const PROBE_MS = 45_000;

/** The values of each key that node.sh has printed. A login may print more. */
export function valuesIn(output: string): (key: string) => string[] {
  const lines = output.split("\n");
  return (key) => lines.flatMap((line) => (line.startsWith(`${key} `) && line.slice(key.length).trim()) || []);
}

export function factsIn(output: string, now = new Date()): HostFacts {
  const all = valuesIn(output);
  const last = (key: string) => all(key).at(-1) ?? "";
  const is = (key: string) => last(key) !== "";
  const pem = (key: string) => Buffer.from(last(key), "base64").toString();
  if (!is("time")) throw new Error(`its login runs no command (${output.trim().slice(0, 200)}); set another ssh.user`);
  return {
    skewSeconds: Math.round(Number(last("time")) - now.getTime() / 1000),
    architecture: last("architecture"),
    hasSystemd: is("systemd"),
    machineID: last("machineID"),
    hasCgroupV2: is("cgroupV2"),
    addresses: last("addresses").split(" "),
    usesResolved: is("usesResolved"),
    hasKubelet: is("hasKubelet"),
    kubeletRuns: is("kubeletRuns"),
    installed: all("installed").at(-1),
    unreachable: all("unreachable").at(-1),
    runtime: is("runtime")
      ? {
          socket: last("runtime"),
          isStopped: is("runtimeIsStopped"),
          lacksCRI: is("runtimeLacksCRI"),
          lacksCNI: is("runtimeLacksCNI"),
        }
      : undefined,
    cgroupDriver: last("cgroupDriver") === "cgroupfs" ? "cgroupfs" : "systemd",
    certificates: { trust: pem("trust"), client: pem("client"), serving: pem("serving") },
    applied: is("applied") ? (JSON.parse(last("applied")) as Applied) : undefined,
    files: Object.fromEntries(all("file").map((line) => line.split(/ +/).reverse() as [string, string])),
  };
}

/** A host that hangs counts as one that is off. */
export function ask(login: Login, calls: readonly Call[]): Promise<string> {
  let timer: NodeJS.Timeout | undefined;
  const late = () =>
    new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new NoAnswer(`${login.address} does not answer in time`)), PROBE_MS);
    });
  return Session.with(login, (session) => Promise.race([session.run(calls), late()])).finally(() =>
    clearTimeout(timer),
  );
}

/** `server` is the URL of a running shoot's API. */
export function probe(login: Login, server?: string): Promise<Probed> {
  const url = server ? new URL(server) : undefined;
  const reaching: Call[] = url ? [["reach", hostOf(url), url.port || "443"]] : [];
  return ask(login, [...reaching, ["probe"]])
    .then((output) => ({ facts: factsIn(output) }))
    .catch((error: Error) => ({ fault: error.message, isSilent: error instanceof NoAnswer }));
}
