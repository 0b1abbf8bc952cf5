import type { V1Deployment, V1Pod } from "@kubernetes/client-node";
import { API_SERVER, SELECTORS, VERSION_LABEL } from "../kubernetes/names";
import { minorInTag, minorOf } from "../kubernetes/versions";
import type { Intent } from "../records/intent";
import { deploymentIn, type Observed, podsIn } from "./observe";

/** What is known of a shoot's past. */
export interface PastRuns {
  /** What the last run asked for. It may have failed or been killed at any point. */
  readonly tried: Intent;
  /** What the last run that finished asked for. Undefined if none has. */
  readonly finished: Intent | undefined;
  /** False only when the seed proves that no API server of the tried version can have written. */
  readonly triedMayHaveServed: boolean;
  /** The newest minor among the images of the API servers that are ready, or that a sleeping shoot would start. */
  readonly servingMinor?: number;
  /** True when the seed proves that no etcd member of the tried version has started. */
  readonly triedEtcdNeverRan?: boolean;
  /** The first of the etcd members' PVCs that the seed has, and whether any of them has a volume. */
  readonly claim?: { readonly storage: string; readonly storageClass?: string; readonly isBound: boolean };
}

/** An API server that exits this quickly has rejected its settings, before it opened etcd. */
const REJECTED_WITHIN_MS = 2000;

/** The state knows what was asked for; only the seed knows how far a failed or killed run got. */
export function pastRunsOf(tried: Intent, observed: Observed): PastRuns {
  const {
    uid,
    volumes,
    record: { finished },
  } = observed;
  // With the namespace lost, the data comes back from a backup, which the tried version may have written.
  if (!uid) return { tried, finished: undefined, triedMayHaveServed: true };
  const [deployment, pods] = [deploymentIn(observed, API_SERVER), podsIn(observed, SELECTORS.apiServer)];
  const [claim] = volumes.claims;
  const hasFinished = finished !== undefined;
  const serving = pods.flatMap(({ spec, status }) =>
    status?.containerStatuses?.every(({ ready }) => ready) ? (minorInTag(spec?.containers[0]?.image) ?? []) : [],
  );
  const resting = deployment?.spec?.replicas === 0 ? deployment.spec : undefined;
  // An upgrade that did not finish still counts after a run that asked to go back, and did not get there.
  const given = deployment?.spec?.template.metadata?.labels?.[VERSION_LABEL] ?? tried.version;
  const isAhead = finished && minorOf(given) > Math.max(minorOf(tried.version), minorOf(finished.version));
  const ahead = isAhead && deployment && mayHaveServed(given, deployment, pods, true);
  const writer = ahead ? { ...tried, version: given, upgradedFrom: finished.version } : tried;
  return {
    tried: writer,
    finished,
    triedMayHaveServed: deployment ? mayHaveServed(writer.version, deployment, pods, hasFinished) : hasFinished,
    servingMinor: serving.length > 0 ? Math.max(...serving) : minorInTag(resting?.template.spec?.containers[0]?.image),
    triedEtcdNeverRan: neverRan(tried.etcdVersion, podsIn(observed, SELECTORS.etcd)),
    claim: claim && {
      storage: claim.spec?.resources?.requests?.storage ?? tried.storage,
      storageClass: claim.spec?.storageClassName,
      isBound: volumes.claims.some(({ spec }) => spec?.volumeName),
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
