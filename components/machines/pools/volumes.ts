import type { V1Pod } from "@kubernetes/client-node";
import { type KubeApi, unlessGone, waitUntil } from "../../runtime/api";
import { machinePath } from "../names";
import type { Machine } from "./objects";

const STOP_SECONDS = 120;

/**
 * Stops the pods that have disks mounted on machines, which are about to be deleted without a drain. Undefined once
 * they have stopped; otherwise it names those that have not, after `seconds` more than the longest grace period.
 */
export async function stopVolumeUsers(api: KubeApi, seconds = STOP_SECONDS): Promise<string | undefined> {
  const nodes = (await api.list<Machine>(machinePath("machines"))).flatMap(({ status }) => status?.nodeRef?.name ?? []);
  for (const node of nodes)
    await api.send("PATCH", `/api/v1/nodes/${node}`, { spec: { unschedulable: true } }).catch(unlessGone);
  const diskUsers = async () =>
    (await api.list<V1Pod>("/api/v1/pods"))
      .filter(
        ({ spec }) =>
          nodes.includes(spec?.nodeName ?? "") && spec?.volumes?.some((volume) => volume.persistentVolumeClaim),
      )
      // A cordon does not keep these off the node.
      .filter(({ metadata }) => !metadata?.ownerReferences?.some(({ kind }) => kind === "DaemonSet"));
  const graces = (await diskUsers()).map(({ spec }) => spec?.terminationGracePeriodSeconds ?? 0);
  return waitUntil(seconds + Math.max(0, ...graces), async () => {
    const pods = await diskUsers();
    for (const { metadata } of pods.filter((pod) => !pod.metadata?.deletionTimestamp)) {
      await api.send("DELETE", `/api/v1/namespaces/${metadata?.namespace}/pods/${metadata?.name}`).catch(unlessGone);
    }
    return pods.map(({ metadata }) => `${metadata?.namespace}/${metadata?.name}`).join(", ") || undefined;
  });
}
