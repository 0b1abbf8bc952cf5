/**
 * Keeps an empty or old etcd from becoming the newest backup. A shoot's revision never falls, since whatever replaces its
 * data sets it by the clock. A member checks that before it serves, but it starts unchecked if the bucket is down.
 */
import { randomUUID } from "node:crypto";
import type { Bucket } from "./bucket";
import { decode, encode, type Etcd, type KeyValue } from "./etcd";
import { beginHistory, headOf } from "./history";
import { isBackup, logFolderOf, manifestOf, momentAt, parseManifest, segmentsIn, snapshotsIn } from "./layout";
import { LOSS_REPORT } from "./settings";

/** No pod of a shoot may call the seed's API, so a report goes where the shoot's own API will serve it. */
export const REPORT_KEY = `/registry/configmaps/kube-system/${LOSS_REPORT}`;
/** The revision that etcd was last found to be behind. */
const BEHIND = "/seedbed/behind";

const HELD =
  "etcd has older data than its backups, so no backup is taken of it. Restore them with etcd.restore, " +
  `or keep this data by deleting the ConfigMap ${LOSS_REPORT} in the shoot's kube-system`;

export function lossReport(message: string, time = Date.now()): string {
  const metadata = {
    name: LOSS_REPORT,
    namespace: "kube-system",
    uid: randomUUID(),
    creationTimestamp: momentAt(time),
  };
  return JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata, data: { message } });
}

/** Of the newest snapshot and its log. 0 if there is none, or if it is that of an earlier shoot of the same name. */
export async function newestRevision(bucket: Bucket, fingerprints: readonly string[]): Promise<number> {
  const newest = snapshotsIn(await bucket.list()).find((snapshot) => isBackup(snapshot) && snapshot.history);
  if (!newest?.history) return 0;
  const [manifest, log] = await Promise.all([
    bucket.read(manifestOf(newest)),
    bucket.list(logFolderOf(newest.history)),
  ]);
  const { keys, revision = 0 } = parseManifest(String(manifest));
  if (!keys.some((key) => fingerprints.includes(key))) return 0;
  return segmentsIn(log).reduce((highest, { last }) => Math.max(highest, last), revision);
}

export async function refuseOlderData(etcd: Etcd, bucket: Bucket, fingerprints: readonly string[]): Promise<void> {
  await holdIfBehind(etcd, await newestRevision(bucket, fingerprints));
}

/** Throws from when etcd is found behind `stored` until a person deletes the report: its revision soon catches up, and its data never. */
export async function holdIfBehind(etcd: Etcd, stored: number): Promise<void> {
  type Stored = KeyValue & { readonly create_revision: string };
  const read = async (key: string) => (await etcd.call<{ kvs?: Stored[] }>("kv/range", { key: encode(key) })).kvs?.[0];
  const [{ revision }, behind, report] = await Promise.all([headOf(etcd), read(BEHIND), read(REPORT_KEY)]);
  if (revision < stored && Number(decode(behind?.value)) < stored) {
    // Its next revisions would clash with the log's.
    await beginHistory(etcd);
    await etcd.call("kv/deleterange", { key: encode(REPORT_KEY) });
    const put = (key: string, value: string) => ({ request_put: { key: encode(key), value: encode(value) } });
    await etcd.call("kv/txn", { success: [put(BEHIND, String(stored)), put(REPORT_KEY, lossReport(HELD))] });
    throw new Error(HELD);
  }
  // The report of another loss holds nothing back.
  if (behind && report?.create_revision === behind.mod_revision) throw new Error(HELD);
}
