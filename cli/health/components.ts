import type { V1DaemonSet, V1Pod } from "@kubernetes/client-node";
import type { KubeApi } from "../../components/runtime/api";
import { likelyCause } from "../../components/runtime/causes";
import { isReady, mayRun, podsOf, type Trouble, troubleOf, type Workload } from "../../components/runtime/rollout";
import type { DeployedWorkload } from "../state";

const LOG_LINES = 8;
/** A new pod that waits for nothing worse, and no longer, is no fault. */
const [STARTING, STARTING_SECONDS] = [
  /^(ContainerCreating|PodInitializing|it runs but is not ready|it is Pending)$/,
  120,
];

export interface ComponentHealth {
  readonly name: string;
  readonly cluster: "seed" | "shoot";
  readonly healthy: boolean;
  readonly ready: number;
  readonly wanted: number;
  /** New pods are starting, and nothing has gone wrong. */
  readonly isRollingOut?: boolean;
  /** The rest is given for one that is not healthy. */
  readonly reason?: string;
  readonly cause?: string;
  readonly pod?: string;
  readonly log?: readonly string[];
}

export async function componentHealth(
  api: KubeApi,
  deployed: DeployedWorkload,
  now = new Date(),
): Promise<ComponentHealth> {
  const { cluster, kind, namespace, name, resting } = deployed;
  const workload = (await api.get(kind, { namespace, name })) as (Workload & V1DaemonSet) | undefined;
  const restore = "it was changed outside Pulumi; run `pulumi up --refresh`";
  if (!workload)
    return { name, cluster, healthy: false, ready: 0, wanted: 0, reason: `its ${kind} is gone`, cause: restore };
  const { spec, status } = workload;
  const [ready = 0, wanted = 0, updated = 0] =
    kind === "DaemonSet"
      ? [status?.numberReady, status?.desiredNumberScheduled, status?.updatedNumberScheduled]
      : [status?.readyReplicas, spec?.replicas, status?.updatedReplicas];
  const counts = { name, cluster, ready, wanted };
  if (wanted === 0 && (resting || kind === "DaemonSet")) return { ...counts, healthy: true };
  if (wanted === 0) return { ...counts, healthy: false, reason: "it is scaled to zero", cause: restore };

  // An old pod may still serve while the new one crashes, so the counts alone do not tell.
  const pods = (await podsOf(api, workload)).filter((pod) => !pod.metadata?.deletionTimestamp && mayRun(pod));
  const [trouble] = pods.flatMap((pod) => troubleOf(pod) ?? []).sort((a, b) => b.restarts - a.restarts);
  if (!trouble && ready >= wanted && updated >= wanted) return { ...counts, healthy: true };
  const isStarting = (pod: V1Pod) => {
    const { restarts = 0, reason = "" } = troubleOf(pod) ?? {};
    const age = now.getTime() - Date.parse(String(pod.metadata?.creationTimestamp));
    return isReady(pod) || (restarts === 0 && age < STARTING_SECONDS * 1000 && STARTING.test(reason));
  };
  // A DaemonSet stops a node's old pod first. A run does not wait for addons, so this is how an upgrade leaves them.
  const serves = ready >= wanted || (kind === "DaemonSet" && (updated < wanted || pods.length >= wanted));
  if (
    serves &&
    pods.every(isStarting) &&
    !status?.conditions?.some(({ type, status: is }) => is === (type === "ReplicaFailure" ? "True" : "False"))
  )
    return { ...counts, healthy: true, isRollingOut: true };
  const reason =
    trouble?.reason ??
    status?.conditions?.find(({ type }) => type === "ReplicaFailure")?.message ??
    "its pods are not all there yet";
  const log = trouble ? await logOf(api, namespace, trouble) : [];
  return { ...counts, healthy: false, reason, cause: likelyCause(reason, log), pod: trouble?.pod, log };
}

async function logOf(api: KubeApi, namespace: string, { pod, container, log }: Trouble): Promise<string[]> {
  const limits = { tailLines: LOG_LINES, limitBytes: 65536 };
  // A container that never started has no log, and the reason then says why.
  const text =
    log ?? (container ? await api.log({ namespace, name: pod }, { container, ...limits }).catch(() => "") : "");
  return text.split("\n").filter((line) => line.trim() !== "");
}
