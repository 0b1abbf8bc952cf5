/** How the members learn that an empty volume is a loss, and how a person learns that they wait. start.sh has the rules. */
import { FOUNDER } from "../../kubernetes/etcd";
import type { KubeApi } from "../../runtime/api";
import { stopwatch } from "../../runtime/rollout";

/** A ConfigMap that exists once etcd has run. */
export const FOUNDED = "etcd-founded";
/** A ConfigMap with `etcd.abandonLostData`. */
export const ABANDON = "etcd-abandon";

/** Time for the pod to be replaced, if this run has changed it. */
const PATIENCE_SECONDS = 5;
/** Time for credentials that this run has mended to reach the pod, and for its next try. */
const PATIENCE_WITH_BACKUPS_SECONDS = 150;

/** What the founder says while it waits for lost data. */
export async function lossNotice(seed: Pick<KubeApi, "text">, namespace: string): Promise<string | undefined> {
  const path = `/api/v1/namespaces/${namespace}/pods/${FOUNDER}/log?container=etcd&tailLines=1`;
  const line = (await seed.text(path).catch(() => "")).trim();
  return line.startsWith(`${FOUNDER} has lost its data`) ? line : undefined;
}

/** For a wait on etcd's rollout: gives the reason once the founder has kept asking for a person. */
export function watchForLoss(
  namespace: string,
  { abandonLostData, hasBackups }: { abandonLostData?: string; hasBackups: boolean },
): (seed: KubeApi) => Promise<string | undefined> {
  const isStuckFor = stopwatch();
  return async (seed) => {
    const notice = await lossNotice(seed, namespace);
    const loss = /etcd\.abandonLostData: (\S+)$/.exec(notice ?? "")?.[1];
    const seconds = isStuckFor(loss !== undefined && loss !== abandonLostData);
    return seconds > (hasBackups ? PATIENCE_WITH_BACKUPS_SECONDS : PATIENCE_SECONDS) ? notice : undefined;
  };
}
