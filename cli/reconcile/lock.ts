/** A file or bucket backend's lock outlives a killed run. Clearing one whose holder still runs would let two runs write one state. */
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, readlinkSync, unlinkSync, writeFileSync } from "node:fs";
import { homedir, hostname } from "node:os";
import { dirname, join } from "node:path";
import { RECONCILER_NAMESPACE } from "../../components/kubernetes/names";
import { LIFETIME_VARIABLE } from "../../components/runtime/pass";
import { projectFolder } from "../pulumi";

export interface Holder {
  readonly user: string;
  readonly host: string;
  readonly pid: number;
  /** When it took the lock, in milliseconds. Pulumi tells only whole seconds. */
  readonly since: number;
}

/** For a Reconciler that does not tell: its default timeout and its grace period. */
const USUAL_LIFETIME_SECONDS = 8100;

/** None unless Pulumi's message names the holder of every lock. */
export function holdersIn(message: string): Holder[] {
  const lines = new Set(message.match(/^ +\S+: created by .*$/gm));
  const holders = [...lines].flatMap((line) => {
    const [, user = "", host, pid, time = ""] = /created by (.*)@(\S+) \(pid (\d+)\) at (\S+)/.exec(line) ?? [];
    return host ? [{ user, host, pid: Number(pid), since: Date.parse(time) }] : [];
  });
  return holders.length === Number(/locked by (\d+) lock/.exec(message)?.[1]) ? holders : [];
}

/** The processes among which an id means one process: those of this boot and this PID namespace. Only Linux tells. */
const processSpace = () => [readFileSync("/proc/sys/kernel/random/boot_id", "utf8"), readlinkSync("/proc/self/ns/pid")];

/**
 * A pass's local note that its own Pulumi holds a stack's lock. The lock itself has only a host name and a process id,
 * which machines and containers can share. Without a note, for whatever reason, a lock is left to a person.
 */
export class LockNote {
  constructor(
    private readonly stack: string,
    private readonly env = process.env,
    private readonly space = processSpace,
  ) {}

  /** Call it while Pulumi has the lock. No other run can have taken one since `started` and still have it. */
  write(started: number): void {
    this.attempt((path) => {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, JSON.stringify([started - (started % 1000), Date.now()]));
    });
  }

  covers({ since }: Holder): boolean {
    return this.attempt((path) => {
      const [from, to] = JSON.parse(readFileSync(path, "utf8")) as [number, number];
      return from <= since && since <= to;
    });
  }

  /** Of two passes, only one gets true. */
  remove(): boolean {
    return this.attempt(unlinkSync);
  }

  private attempt(use: (path: string) => boolean | void): boolean {
    try {
      const key = JSON.stringify([this.space(), this.env.PULUMI_BACKEND_URL, projectFolder(), this.stack]);
      const home = this.env.PULUMI_HOME ?? join(homedir(), ".pulumi");
      return use(join(home, "seedbed-locks", createHash("sha256").update(key).digest("hex"))) ?? true;
    } catch {
      return false;
    }
  }
}

/** The phase of a pod in the runner's own namespace, or undefined if there is none. */
async function phaseOf(name: string, namespace: string): Promise<string | undefined> {
  const { KubeConfig, CoreV1Api } = await import("@kubernetes/client-node");
  const config = new KubeConfig();
  config.loadFromCluster();
  const { items } = await config
    .makeApiClient(CoreV1Api)
    .listNamespacedPod({ namespace, fieldSelector: `metadata.name=${name}` });
  return items[0] && (items[0].status?.phase ?? "Unknown");
}

/**
 * True for an ended process that a pass started here, and for an ended pod of the Reconciler that this runs in. Nothing
 * else can be shown. It uses up the note, so that a second pass cannot go on to clear the lock that the first takes next.
 */
export async function isGone(holder: Holder, note: LockNote, env = process.env, ask = phaseOf): Promise<boolean> {
  const { user, host, pid, since } = holder;
  if (host === hostname()) return note.covers(holder) && !isRunning(pid) && note.remove();
  const namespace = env[RECONCILER_NAMESPACE];
  // A pod's name may be another machine's too, but no other has this Reconciler's user.
  if (!namespace || user !== env.USER) return false;
  const phase = await ask(host, namespace).catch(() => "Unknown");
  if (phase) return ["Succeeded", "Failed"].includes(phase);
  // A pod that was deleted by force runs on while its node is cut off, until the kubelet ends it at its deadline.
  return Date.now() - since > Number(env[LIFETIME_VARIABLE] ?? USUAL_LIFETIME_SECONDS) * 1000;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}
