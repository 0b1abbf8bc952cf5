/**
 * Gives a member that has lost its data the newest in the bucket. It talks with the member's start.sh through files: that
 * leaves `wanted` among its notices, and is answered with `restored` or `failure`.
 */
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Bucket } from "./bucket";
import { generationOf } from "./keys";
import { momentAt } from "./layout";
import { reasonOf } from "./programs";
import { restore, type Restored, type RestoreOrder } from "./restore";
import { LATEST, LOSS_REPORT } from "./settings";

const RETRY_MS = 15_000;
/** On the volume, so that the alert outlives the pod. */
const LAST_LOSS = "last-loss.json";

export interface Member extends Pick<RestoreOrder, "member"> {
  readonly volume: string;
  readonly notices: string;
}

export function lastLoss({ volume }: Member): Record<string, number> {
  try {
    return JSON.parse(readFileSync(join(volume, LAST_LOSS), "utf8")) as Record<string, number>;
  } catch {
    return {};
  }
}

/** Never returns. */
export async function standBy({ volume, notices }: Member, attempt: () => Promise<unknown>): Promise<never> {
  for (; ; await sleep(1000)) {
    if (!existsSync(join(notices, "wanted")) || existsSync(join(volume, "data"))) continue;
    await attempt().catch(async (error) => {
      await writeFile(join(notices, "failure"), reasonOf(error));
      await sleep(RETRY_MS);
    });
  }
}

export async function rescue(bucket: Bucket, fingerprints: readonly string[], where: Member): Promise<void> {
  const { volume, notices, member } = where;
  const [folder, now] = [join(volume, "unpacking"), Date.now()];
  const describe = ({ time, snapshot, warnings }: Restored) =>
    [
      `etcd was found without its data at ${momentAt(now)}, and restored itself from snapshot ${snapshot}. Writes after ${time} are lost`,
      ...warnings,
    ].join("; ");
  // Nothing here can encrypt Secrets anew, and a rotation's last phase would drop an older key under them.
  const lasting = fingerprints.filter((key) => generationOf(key) >= generationOf(fingerprints[0]));
  const restored = await restore(bucket, {
    ...{ target: LATEST, folder, member, fingerprints: lasting },
    // No pod of a shoot may call the seed's API, so the report goes where the shoot's own API will serve it.
    finish(etcd, result) {
      const metadata = {
        name: LOSS_REPORT,
        namespace: "kube-system",
        uid: randomUUID(),
        creationTimestamp: momentAt(now),
      };
      const report = { apiVersion: "v1", kind: "ConfigMap", metadata, data: { message: describe(result) } };
      return etcd.put(`/registry/configmaps/kube-system/${LOSS_REPORT}`, JSON.stringify(report));
    },
  });
  try {
    if (!existsSync(join(notices, "wanted"))) throw new Error("the member no longer asks for a restore");
    await writeFile(join(notices, "restored"), describe(restored));
    // Fails if the member has meanwhile been told to start empty.
    await rename(folder, join(volume, "data"));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
  await writeFile(
    join(volume, LAST_LOSS),
    JSON.stringify({ etcd_loss: now, etcd_restored_to: Date.parse(restored.time) }),
  );
}
