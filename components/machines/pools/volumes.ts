import { type KubeApi, unlessGone } from "../../runtime/api";
import { waitUntil } from "../../runtime/wait";
import { MACHINE_NAMESPACE } from "../names";

const STOP_SECONDS = 120;

/**
 * Stops the pods that have disks mounted on machines, which are about to be deleted without a drain. Undefined once
 * they have stopped; otherwise it names those that have not, after `seconds` more than the longest grace period.
 */
export async function stopVolumeUsers(api: KubeApi, seconds = STOP_SECONDS): Promise<string | undefined> {
  const nodes = (await api.list("Machine", { namespace: MACHINE_NAMESPACE })).flatMap(
    ({ status }) => status?.nodeRef?.name ?? [],
  );
  for (const node of nodes)
    await api.patch("Node", { name: node }, { spec: { unschedulable: true } }).catch(unlessGone);
  const diskUsers = async () =>
    (await api.list("Pod"))
      .filter(
        ({ spec }) =>
          nodes.includes(spec?.nodeName ?? "") && spec?.volumes?.some((volume) => volume.persistentVolumeClaim),
      )
      // A cordon does not keep these off the node.
      .filter(({ metadata }) => !metadata?.ownerReferences?.some(({ kind }) => kind === "DaemonSet"));
  const graces = (await diskUsers()).map(({ spec }) => spec?.terminationGracePeriodSeconds ?? 0);
  return waitUntil(seconds + Math.max(0, ...graces), async () => {
    const pods = await diskUsers();
    for (const { metadata } of pods) if (metadata && !metadata.deletionTimestamp) await api.delete("Pod", metadata);
    return pods.map(({ metadata }) => `${metadata?.namespace}/${metadata?.name}`).join(", ") || undefined;
  });
}
