/** A StatefulSet can wait forever for a broken pod to turn ready before it gives it the template that would fix it. */
import type { V1Pod, V1StatefulSet } from "@kubernetes/client-node";
import type { KubeApi } from "../../runtime/api";
import { podsOf, troubleOf } from "../../runtime/rollout";
import { waitUntil } from "../../runtime/wait";

/** A pod that crashes runs for a moment now and then, and one that runs is never deleted. */
const WATCH_SECONDS = 30;
const RUN_BEGAN = Date.now() - process.uptime() * 1000;

async function look(seed: KubeApi, namespace: string): Promise<{ etcd?: V1StatefulSet; broken: V1Pod[] }> {
  const etcd = await seed.get("StatefulSet", { namespace, name: "etcd" });
  const isOld = ({ metadata }: V1Pod) =>
    !metadata?.deletionTimestamp && new Date(metadata?.creationTimestamp ?? 0).getTime() < RUN_BEGAN;
  return { etcd, broken: etcd ? (await podsOf(seed, etcd)).filter((pod) => isOld(pod) && troubleOf(pod)) : [] };
}

export async function describeStuckPods(seed: KubeApi, namespace: string): Promise<string | undefined> {
  const names = (await look(seed, namespace)).broken.map(({ metadata }) => metadata?.name).join(", ");
  return names ? `deletes the broken pods ${names} if they have older settings; their volumes stay` : undefined;
}

/** The rollout's own wait reports what is still wrong afterwards. */
export async function replaceStuckPods(seed: KubeApi, namespace: string): Promise<undefined> {
  await waitUntil(WATCH_SECONDS, async () => {
    const { etcd, broken } = await look(seed, namespace);
    if (etcd?.status?.observedGeneration !== etcd?.metadata?.generation) return "its controller has not acted yet";
    const outdated = broken.filter(
      ({ metadata }) => metadata?.labels?.["controller-revision-hash"] !== etcd?.status?.updateRevision,
    );
    for (const { metadata, status } of outdated) {
      if (status?.containerStatuses?.some(({ state }) => state?.running)) continue;
      await seed.delete("Pod", { namespace, name: metadata?.name }, { gracePeriodSeconds: 1 });
    }
    return outdated.length > 0 ? "some are left" : undefined;
  });
  return undefined;
}
