/** Puts a kubeadm cluster's snapshot on the first member's volume, before any etcd has run. */
import * as pulumi from "@pulumi/pulumi";
import type { Import, Imported } from "../../../agent/copy/import";
import type { EncryptionKey } from "../../../agent/keys";
import type { Facts } from "../../guards/facts";
import { objectionToSnapshot, oldServerProblems } from "../../guards/old-cluster";
import { claimOf, ETCD_VOLUME, FOUNDER, peerURL } from "../../kubernetes/etcd";
import { type Hosting, rolloutSeconds } from "../../kubernetes/hosting";
import type { Pki } from "../../pki/pki";
import { writeSeedRecord } from "../../records/seed";
import type { KubeApi } from "../../runtime/api";
import { valueOf } from "../../runtime/barrier";
import type { Operation } from "../../runtime/cluster";
import { jobOf } from "../../runtime/job";
import { failOn } from "../../runtime/wait";
import { CopyPod, parseResult } from "../copy/job";
import { bareCopyPod } from "../copy/pod";
import { newToken, upload } from "../copy/upload";

export function importing(shoot: Facts & { readonly hosting: Hosting; readonly pki: Pki }): Operation {
  const { name, spec, recorded, hosting, pki } = shoot;
  const [imported, snapshot] = [recorded?.imported, spec.etcd.import?.snapshot ?? ""];
  async function run(seed: KubeApi): Promise<void> {
    const { namespace } = hosting;
    const [key] = ((await valueOf(pulumi.output(pki.encryptionKeys))) ?? []) as EncryptionKey[];
    if (!key || !imported) throw new Error("needs keys that this run leaves out; run a whole `pulumi up`");
    const { token, tokenHash } = newToken();
    const member = { name: FOUNDER, peerURL: peerURL(FOUNDER, namespace) };
    const request: Import = { task: "import", tokenHash, volume: ETCD_VOLUME, member, key, oldKeys: imported.oldKeys };
    const mounts = {
      [ETCD_VOLUME]: { volume: { name: "data", persistentVolumeClaim: { claimName: claimOf(FOUNDER) } } },
    };
    const pod = new CopyPod(await jobOf(hosting, bareCopyPod(hosting, { mounts })));
    const place = { namespace, name: "etcd-import", startSeconds: rolloutSeconds(hosting) };
    const job = await pod.job(seed, place, { request, apiServer: { binary: "", args: [] } });
    const { revision, objects } = parseResult<Imported>(
      await job.run((running) => upload(seed, running, token, snapshot)),
    );
    // Once more, as this is the last moment before the shoot can take a write.
    const [answering] = await oldServerProblems(shoot);
    failOn(answering?.message ?? (await objectionToSnapshot(imported, revision, spec.etcd.import?.lastRevision)));
    await writeSeedRecord(seed, namespace, { importedRevision: revision });
    await pulumi.log.info(`shoots.${name}: has imported ${objects} objects, as they were at revision ${revision}`);
  }
  const does = imported && !recorded?.data && `takes over a kubeadm cluster, with the data of ${snapshot}`;
  return { name: "import", field: "etcd.import", isVital: true, does, run };
}
