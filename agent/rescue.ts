/**
 * Gives a member that has lost its data the newest in the bucket. It talks with the member's start.sh through files: that
 * leaves `wanted` among its notices, with the revision of any old data that it has, and is answered with `restored`,
 * `nothing-newer` or `failure`. With `asked` it only learns the bucket's revision, in `stored`.
 */
import { existsSync, readFileSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { lossReport, newestRevision, REPORT_KEY } from "./age";
import type { Bucket } from "./bucket";
import { revokeCredentials } from "./credentials";
import { generationOf } from "./keys";
import { momentAt } from "./layout";
import { reasonOf } from "./programs";
import { restore, type Restored, type RestoreOrder } from "./restore";
import { LATEST } from "./settings";

const POLL_MS = 250;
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
  const has = (notice: string) => existsSync(join(notices, notice));
  for (; ; await sleep(POLL_MS)) {
    const isWanted = has("wanted") && !has("nothing-newer") && !existsSync(join(volume, "data"));
    if (!isWanted && !(has("asked") && !has("stored"))) continue;
    await attempt().catch(async (error) => {
      await writeFile(join(notices, "failure"), reasonOf(error));
      await sleep(RETRY_MS);
    });
  }
}

export async function rescue(bucket: Bucket, fingerprints: readonly string[], where: Member): Promise<void> {
  const { volume, notices, member } = where;
  if (!existsSync(join(notices, "wanted")))
    return writeFile(join(notices, "stored"), String(await newestRevision(bucket, fingerprints)));
  const held = Number(readFileSync(join(notices, "wanted"), "utf8"));
  const decline = () => writeFile(join(notices, "nothing-newer"), "");
  if (held > 0 && (await newestRevision(bucket, fingerprints)) <= held) return decline();
  const [folder, now] = [join(volume, "unpacking"), Date.now()];
  let hadCredentials = false;
  const describe = ({ time, snapshot, warnings }: Restored) =>
    [
      `etcd was found ${held > 0 ? "with old" : "without its"} data at ${momentAt(now)}, and restored itself from snapshot ${snapshot}. Writes after ${time} are lost`,
      ...(hadCredentials ? ["every short-lived credential is revoked, so run `seedbed kubeconfig` again"] : []),
      ...warnings,
    ].join("; ");
  // Nothing here can encrypt Secrets anew, and a rotation's last phase would drop an older key under them.
  const lasting = fingerprints.filter((key) => generationOf(key) >= generationOf(fingerprints[0]));
  const restored = await restore(bucket, {
    ...{ target: LATEST, folder, member, fingerprints: lasting },
    async finish(etcd, result) {
      hadCredentials = await revokeCredentials(etcd);
      await etcd.put(REPORT_KEY, lossReport(describe(result), now));
    },
  });
  try {
    if (!existsSync(join(notices, "wanted"))) throw new Error("the member no longer asks for a restore");
    // A damaged snapshot or a gap in the log may leave less than the bucket's names promise.
    if (restored.revision <= held) return await decline();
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
