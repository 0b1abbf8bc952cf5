/** A file or bucket backend's lock outlives a killed run. Clearing one whose holder still runs would let two runs write one state. */
import { hostname } from "node:os";
import { RECONCILER_NAMESPACE } from "../../components/kubernetes/names";

export interface Holder {
  readonly user: string;
  readonly host: string;
  readonly pid: number;
}

/** None unless Pulumi's message names the holder of every lock. */
export function holdersIn(message: string): Holder[] {
  const lines = new Set(message.match(/^ +\S+: created by .*$/gm));
  const holders = [...lines].flatMap((line) => {
    const [, user = "", host, pid] = /created by (.*)@(\S+) \(pid (\d+)\) at /.exec(line) ?? [];
    return host ? [{ user, host, pid: Number(pid) }] : [];
  });
  return holders.length === Number(/locked by (\d+) lock/.exec(message)?.[1]) ? holders : [];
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

/** True for an ended process of this host, and for an ended pod of the Reconciler that this runs in. Nothing else can be shown. */
export async function isGone({ user, host, pid }: Holder, env = process.env, ask = phaseOf): Promise<boolean> {
  if (host === hostname()) return !isRunning(pid);
  const namespace = env[RECONCILER_NAMESPACE];
  if (!namespace) return false;
  const phase = await ask(host, namespace).catch(() => "Unknown");
  // A name that no pod has may be another machine's, unless the lock has this Reconciler's own user, which no other has.
  return phase ? ["Succeeded", "Failed"].includes(phase) : user === env.USER;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}
