import { rm } from "node:fs/promises";
import type { Bucket } from "./bucket";
import { chooseSnapshot } from "./choice";
import { type Etcd, type Range, under } from "./etcd";
import { inScratch } from "./files";
import { beginHistory } from "./history";
import { decrypt, type EncryptionKey, fingerprintOf, reencrypt, retiredKeys, SECRETS } from "./keys";
import { momentAt, TIME_NAME } from "./layout";
import { withPrivateEtcd } from "./private-etcd";
import { etcdEnvironment, reasonOf, revisionOf, run } from "./programs";
import { replay } from "./replay";
import { LATEST } from "./settings";

/** A fixed bump would take clients backwards when a second restore follows the first, so the clock gives the revision. */
const REVISIONS_PER_MS = 100;
const LEAST_BUMP = 1e9;

export interface RestoreOrder {
  /** A snapshot's name, `latest`, or a moment in ISO 8601. */
  readonly target: string;
  /** Becomes the data folder of a cluster with one member. */
  readonly folder: string;
  readonly member: { readonly name: string; readonly peerURL: string };
  readonly fingerprints: readonly string[];
  /** The active one first. Without them, nothing is decrypted and no retired key is used. */
  readonly keys?: readonly EncryptionKey[];
  /** May add to the data. */
  finish?(etcd: Etcd, restored: Restored): Promise<void>;
}

export interface Restored {
  readonly snapshot: string;
  /** Later writes are not in it. */
  readonly time: string;
  /** Of the last write that it holds, as the old etcd counted. */
  readonly revision: number;
  readonly objects: number;
  /** False if the data has no Secret, or no key was given. */
  readonly decrypted: boolean;
  readonly warnings: readonly string[];
}

/** Builds a data folder from a snapshot and the log after it. If that fails, it leaves nothing. */
export async function restore(bucket: Bucket, order: RestoreOrder): Promise<Restored> {
  const clear = () => rm(order.folder, { recursive: true, force: true });
  await clear();
  try {
    return await build(bucket, order);
  } catch (error) {
    await clear();
    throw error;
  }
}

async function build(bucket: Bucket, order: RestoreOrder): Promise<Restored> {
  const { target, keys = [] } = order;
  const name = TIME_NAME.test(target) ? target : undefined;
  const before = name || target === LATEST ? undefined : Date.parse(target);
  const retired = await retiredKeys(bucket, keys).catch((error) => {
    throw new Error(`the bucket cannot be read; check etcd.backup.s3 and the credentials: ${reasonOf(error)}`);
  });
  const fingerprints = [...order.fingerprints, ...retired.map(fingerprintOf)];
  const { snapshot, passedOver, revision } = await inScratch(async (scratch) => {
    const chosen = await chooseSnapshot(bucket, { name, before, fingerprints, isAttended: keys.length > 0 }, scratch);
    return { ...chosen, revision: await unpack(chosen.file, order) };
  });
  return withPrivateEtcd(order.folder, async (etcd) => {
    await clearAlarms(etcd);
    const base = { revision, time: snapshot.time, history: snapshot.history ?? "" };
    const reached = name ? { ...base, gap: undefined } : await replay(bucket, base, etcd, before);
    if (keys[0] && retired.length > 0) await reencrypt(etcd, retired, keys[0]);
    await beginHistory(etcd);
    const { count = 0 } = await etcd.call<Range>("kv/range", { ...under("/registry/"), count_only: true });
    const { kvs: [secret] = [] } = await etcd.call<Range>("kv/range", { ...under(SECRETS), limit: 1 });
    const restored = {
      snapshot: snapshot.name,
      time: momentAt(reached.time),
      revision: reached.revision,
      objects: Number(count),
      decrypted: keys.length > 0 && secret !== undefined && decrypt(secret, keys).length > 0,
      warnings: [...passedOver, ...(reached.gap ? [reached.gap] : [])],
    };
    await order.finish?.(etcd, restored);
    return restored;
  });
}

/** The revision jumps forward and is marked compacted, so that every client lists afresh. Returns the snapshot's own. */
async function unpack(file: string, { folder, member: { name, peerURL } }: RestoreOrder): Promise<number> {
  try {
    const revision = await revisionOf(file);
    const bump = Date.now() * REVISIONS_PER_MS - revision;
    const flags = [
      ...[`--data-dir=${folder}`, `--bump-revision=${bump > 0 ? bump : LEAST_BUMP}`, "--mark-compacted"],
      ...[`--name=${name}`, `--initial-cluster=${name}=${peerURL}`, `--initial-advertise-peer-urls=${peerURL}`],
      `--initial-cluster-token=restored-${Date.now()}`,
    ];
    await run("etcdutl", ["snapshot", "restore", file, ...flags], etcdEnvironment());
    return revision;
  } catch (error) {
    throw new Error(`it could not be unpacked, as it is damaged or the disk is full: ${reasonOf(error)}`);
  }
}

/** The snapshot of a full etcd brings its alarm along, which refuses every write. */
async function clearAlarms(etcd: Etcd): Promise<void> {
  const { alarms = [] } = await etcd.call<{ alarms?: object[] }>("maintenance/alarm", { action: "GET" });
  for (const alarm of alarms) await etcd.call("maintenance/alarm", { ...alarm, action: "DEACTIVATE" });
}
