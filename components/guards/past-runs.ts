import type { V1ConfigMap, V1Deployment, V1PersistentVolumeClaim, V1Pod } from "@kubernetes/client-node";
import { PROGRESS, SELECTORS, VERSION_LABEL } from "../kubernetes/names";
import { minorInTag, minorOf } from "../kubernetes/versions";
import type { KubeApi } from "../runtime/api";
import { podsOf, type Workload, workloadPath } from "../runtime/rollout";
import type { Intent } from "./intent";
import type { PastRuns } from "./transitions";

/** An API server that exits this quickly has rejected its settings, before it opened etcd. */
const REJECTED_WITHIN_MS = 2000;

/** What the last run that finished asked for. */
export async function finishedIntent(api: KubeApi, namespace: string): Promise<Intent | undefined> {
  const facts = (await api.get<V1ConfigMap>(`/api/v1/namespaces/${namespace}/configmaps/${PROGRESS}`))?.data?.facts;
  const parsed = facts ? (JSON.parse(facts) as Intent) : undefined;
  return parsed?.abandoned ? undefined : parsed;
}

/** The state knows what was asked for; only the seed knows how far a failed or killed run got. */
export async function readPastRuns(api: KubeApi, tried: Intent): Promise<PastRuns> {
  const { namespace } = tried;
  // With the namespace lost, the data comes back from a backup, which the tried version may have written.
  if (!(await api.get(`/api/v1/namespaces/${namespace}`)))
    return { tried, finished: undefined, triedMayHaveServed: true };
  const finished = await finishedIntent(api, namespace);
  const deployment = await api.get<Workload>(workloadPath({ kind: "Deployment", namespace, name: "kube-apiserver" }));
  const claims = await api.list<V1PersistentVolumeClaim>(
    `/api/v1/namespaces/${namespace}/persistentvolumeclaims`,
    SELECTORS.etcd,
  );
  const [claim] = claims;
  const hasFinished = finished !== undefined;
  const pods = deployment ? await podsOf(api, deployment) : [];
  const serving = pods.flatMap(({ spec, status }) =>
    status?.containerStatuses?.every(({ ready }) => ready) ? (minorInTag(spec?.containers[0]?.image) ?? []) : [],
  );
  const resting = deployment?.spec?.replicas === 0 ? deployment.spec : undefined;
  return {
    tried,
    finished,
    triedMayHaveServed: deployment ? mayHaveServed(tried.version, deployment, pods, hasFinished) : hasFinished,
    servingMinor: serving.length > 0 ? Math.max(...serving) : minorInTag(resting?.template.spec?.containers[0]?.image),
    triedEtcdNeverRan: neverRan(
      tried.etcdVersion,
      await api.list<V1Pod>(`/api/v1/namespaces/${namespace}/pods`, SELECTORS.etcd),
    ),
    claim: claim && {
      storage: claim.spec?.resources?.requests?.storage ?? tried.storage,
      storageClass: claim.spec?.storageClassName,
      isBound: claims.some(({ spec }) => spec?.volumeName),
    },
  };
}

/** Whether members have been given this etcd version, and none has got as far as starting it. */
export function neverRan(version: string, pods: readonly V1Pod[]): boolean {
  const own = pods.filter(({ spec }) => spec?.containers[0]?.image?.includes(version));
  return (
    own.length > 0 &&
    own.every(({ status }) =>
      (status?.containerStatuses ?? []).every(({ state, lastState }) => state?.waiting && !lastState?.terminated),
    )
  );
}

export function mayHaveServed(
  version: string,
  deployment: V1Deployment,
  pods: readonly V1Pod[],
  isUpgrade: boolean,
): boolean {
  const runsIt = (labels: Record<string, string> = {}) =>
    minorOf(labels[VERSION_LABEL] ?? version) === minorOf(version);
  const own = pods.filter(
    ({ metadata }) => metadata?.labels?.role === SELECTORS.apiServer.role && runsIt(metadata.labels),
  );
  if (!runsIt(deployment.spec?.template.metadata?.labels)) return own.some(mayHaveStarted);
  // An old pod is stopped only once a new one is ready, so their absence says that one was.
  return own.length === 0 || (isUpgrade && own.length === pods.length) || own.some(mayHaveStarted);
}

function mayHaveStarted(pod: V1Pod): boolean {
  const status = pod.status?.containerStatuses?.find(({ name }) => name === "kube-apiserver");
  const ends = [status?.state?.terminated, status?.lastState?.terminated].filter((end) => end !== undefined);
  const lived = ({ startedAt = 0, finishedAt = 0 }: { startedAt?: Date | number; finishedAt?: Date | number }) =>
    new Date(finishedAt).getTime() - new Date(startedAt).getTime() > REJECTED_WITHIN_MS;
  return status?.state?.running !== undefined || ends.some(lived);
}
