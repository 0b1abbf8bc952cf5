/** What has become of the disk behind a deleted PVC. */
import type { V1PersistentVolume, V1PersistentVolumeClaim } from "@kubernetes/client-node";
import { without } from "./kinds";

/** With the first, a PVC whose volume is gone turns `Lost`, and gets no other. */
const BOUND = ["pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller"];

export interface ClaimFate {
  readonly body: V1PersistentVolumeClaim;
  readonly note?: string;
  readonly isLost?: boolean;
  /** A live volume that still names the old PVC's UID. */
  readonly releases?: V1PersistentVolume;
  /** The PersistentVolume is gone, though its disk was to be kept. */
  readonly needsVolume?: boolean;
}

export const isRetained = (volume?: V1PersistentVolume) => volume?.spec?.persistentVolumeReclaimPolicy === "Retain";

export function fateOfClaim(
  claim: V1PersistentVolumeClaim,
  old?: V1PersistentVolume,
  live?: V1PersistentVolume,
): ClaimFate {
  const { metadata = {}, spec: { volumeName } = {} } = claim;
  const annotations = without(metadata.annotations, ...BOUND, "volume.kubernetes.io/selected-node");
  const body = { ...claim, metadata: { ...metadata, annotations } };
  if (!volumeName || !metadata.annotations?.[BOUND[0] as string]) return { body };
  const lost = (why: string) => ({
    body: claim,
    isLost: true,
    note: `${why}. The PVC comes back as Lost, and its pods wait. To give them an empty disk, delete it and create it again`,
  });
  if (!live) {
    const note = `is bound to volume ${volumeName}, which is created again; its disk was retained, unless someone has deleted it since`;
    return isRetained(old) ? { body, note, needsVolume: true } : lost(`its disk was deleted with volume ${volumeName}`);
  }
  const { namespace, name, uid } = live.spec?.claimRef ?? metadata;
  if (namespace !== metadata.namespace || name !== metadata.name)
    return lost(`volume ${volumeName} now belongs to PVC ${namespace}/${name}`);
  // A provisioner may be deleting the disk at this moment.
  if (live.metadata?.deletionTimestamp || !isRetained(live))
    return lost(`its disk is being deleted with volume ${volumeName}`);
  return {
    body,
    note: `is bound to its retained volume ${volumeName} again`,
    releases: live.spec?.claimRef && uid ? live : undefined,
  };
}

/** Reserved for its PVC by name alone. */
export function freshVolume(volume: V1PersistentVolume): V1PersistentVolume {
  return { ...volume, spec: { ...volume.spec, claimRef: without(volume.spec?.claimRef, "uid", "resourceVersion") } };
}
