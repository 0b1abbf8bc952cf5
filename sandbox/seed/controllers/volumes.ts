/** Backs claims with directories. A size is only recorded, never enforced, so growing one is a matter of saying so. */
import { chmod, mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { CoreV1Api, StorageV1Api, V1PersistentVolume, V1PersistentVolumeClaim } from "@kubernetes/client-node";
import { storage } from "../../layout";

const PROVISIONED_BY = "pv.kubernetes.io/provisioned-by";

export class Volumes {
  constructor(
    private readonly core: CoreV1Api,
    private readonly classes: StorageV1Api,
    private readonly directory: string,
  ) {}

  async reconcileClaim(claim: V1PersistentVolumeClaim): Promise<void> {
    const { metadata, spec, status } = claim;
    if (metadata?.annotations?.["volume.kubernetes.io/storage-provisioner"] !== storage.provisioner) return;
    if (metadata.deletionTimestamp) return;
    if (!spec?.volumeName) return this.provision(claim);
    const size = spec.resources?.requests?.storage;
    if (status?.phase !== "Bound" || status.capacity?.storage === size) return;
    const replace = (path: string): object[] => [{ op: "replace", path, value: size }];
    await this.core.patchPersistentVolume({ name: spec.volumeName, body: replace("/spec/capacity/storage") });
    const { name = "", namespace = "" } = metadata;
    await this.core.patchNamespacedPersistentVolumeClaimStatus({
      name,
      namespace,
      body: replace("/status/capacity/storage"),
    });
  }

  async reconcileVolume({ metadata, spec, status }: V1PersistentVolume): Promise<void> {
    if (!metadata?.name || metadata.annotations?.[PROVISIONED_BY] !== storage.provisioner) return;
    if (status?.phase !== "Released" || spec?.persistentVolumeReclaimPolicy !== "Delete") return;
    await rm(join(this.directory, metadata.name), { recursive: true, force: true });
    if (!metadata.deletionTimestamp) await this.core.deletePersistentVolume({ name: metadata.name });
  }

  private async provision({ metadata = {}, spec = {} }: V1PersistentVolumeClaim): Promise<void> {
    const name = `pvc-${metadata.uid}`;
    const path = join(this.directory, name);
    const { reclaimPolicy } = await this.classes.readStorageClass({ name: spec.storageClassName ?? "" });
    await mkdir(path, { recursive: true });
    // The kubelet does not apply fsGroup to a host path.
    await chmod(path, 0o777);
    const body: V1PersistentVolume = {
      metadata: { name, annotations: { [PROVISIONED_BY]: storage.provisioner } },
      spec: {
        accessModes: spec.accessModes,
        capacity: spec.resources?.requests,
        claimRef: { namespace: metadata.namespace, name: metadata.name, uid: metadata.uid },
        hostPath: { path, type: "Directory" },
        persistentVolumeReclaimPolicy: reclaimPolicy,
        storageClassName: spec.storageClassName,
      },
    };
    await this.core.createPersistentVolume({ body }).catch((error: { code?: number }) => {
      // An earlier pass made it, and the claim is about to be bound.
      if (error.code !== 409) throw error;
    });
  }
}
