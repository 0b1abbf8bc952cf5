/** What the seed holds of a shoot. A run reads it once, before its first write, and every guard decides from that. */
import type { V1ConfigMap, V1Deployment, V1Pod } from "@kubernetes/client-node";
import { readVolumes, type Volumes } from "../control-plane/etcd/disks";
import { API_SERVER, PROGRESS, SELECTORS } from "../kubernetes/names";
import { MACHINE_CONTROLLER } from "../machines/names";
import type { KubeApi } from "../runtime/api";
import { podsOf, runsDeployment } from "../runtime/rollout";
import type { Intent } from "./intent";

/** On the shoot's namespace, as `<number>-<checksum of the settings>`. The number rises whenever the checksum changes. */
export const REVISION = "seedbed.io/revision";

export interface Observed {
  /** Of the namespace. Undefined if the seed has none; then only `volumes` can hold anything. */
  readonly uid?: string;
  readonly revision?: string;
  /** What the last run that finished asked for. */
  readonly finished?: Intent;
  /** When a run last changed that. */
  readonly finishedAt?: string;
  readonly volumes: Volumes;
  readonly etcdPods: readonly V1Pod[];
  readonly apiServer: {
    readonly deployment?: V1Deployment;
    readonly pods: readonly V1Pod[];
    /** The data of its Secret, which holds keys. */
    readonly files: Readonly<Record<string, string>>;
  };
  readonly runsMachineController: boolean;
}

export async function observe(seed: KubeApi, namespace: string): Promise<Observed> {
  const [home, volumes] = await Promise.all([seed.get("Namespace", { name: namespace }), readVolumes(seed, namespace)]);
  if (!home) return { volumes, etcdPods: [], apiServer: { pods: [], files: {} }, runsMachineController: false };
  const [progress, etcdPods, deployment, secret, runsMachineController] = await Promise.all([
    seed.get("ConfigMap", { namespace, name: PROGRESS }),
    seed.list("Pod", { namespace, labels: SELECTORS.etcd }),
    seed.get("Deployment", { namespace, name: API_SERVER }),
    seed.get("Secret", { namespace, name: API_SERVER }),
    runsDeployment(seed, namespace, MACHINE_CONTROLLER),
  ]);
  const writes = progress?.metadata?.managedFields?.map(({ time }) => String(time));
  return {
    uid: home.metadata?.uid,
    revision: home.metadata?.annotations?.[REVISION],
    finished: intentIn(progress),
    finishedAt: writes?.sort().at(-1),
    volumes,
    etcdPods,
    apiServer: { deployment, pods: deployment ? await podsOf(seed, deployment) : [], files: secret?.data ?? {} },
    runsMachineController,
  };
}

/** `Observed.finished` alone, for what is decided before or after the guards. */
export async function finishedIntent(seed: KubeApi, namespace: string): Promise<Intent | undefined> {
  return intentIn(await seed.get("ConfigMap", { namespace, name: PROGRESS }));
}

export async function revisionOnSeed(seed: KubeApi, namespace: string): Promise<string | undefined> {
  return (await seed.get("Namespace", { name: namespace }))?.metadata?.annotations?.[REVISION];
}

/** An abandoning run has proven nothing. */
function intentIn(progress: V1ConfigMap | undefined): Intent | undefined {
  const intent = progress?.data?.facts ? (JSON.parse(progress.data.facts) as Intent) : undefined;
  return intent?.abandoned ? undefined : intent;
}
