import { rm } from "node:fs/promises";
import { join } from "node:path";
import { lossReport, REPORT_KEY } from "./age";
import type { Bucket } from "./bucket";
import { chooseSnapshot } from "./choice";
import { describeDamage, openAll } from "./decryption";
import { type Etcd, type Range, under } from "./etcd";
import { inScratch } from "./files";
import { beginHistory } from "./history";
import { type EncryptionKey, fingerprintOf, OBJECTS, retiredKeys } from "./keys";
import { momentAt, TIME_NAME } from "./layout";
import { withPrivateEtcd } from "./private-etcd";
import { etcdEnvironment, reasonOf, revisionOf, run } from "./programs";
import { replay } from "./replay";
import { LATEST } from "./settings";

/** A fixed bump would take clients backwards when a second restore follows the first, so the clock gives the revision. */
const REVISIONS_PER_MS = 100;
const LEAST_BUMP = 1e9;

/** The log of a running etcd ends in the very data that is to be replaced, as does any later snapshot. */
export interface Rollback {
  readonly askedAt: number;
  /** Of that etcd, if it still answers. */
  readonly history?: string;
}

export interface RestoreOrder {
  /** A snapshot's name, `latest`, or a moment in ISO 8601. */
  readonly target: string;
  /** Becomes the data folder of a cluster with one member. */
  readonly folder: string;
  readonly member: { readonly name: string; readonly peerURL: string };
  readonly fingerprints: readonly string[];
  /** The active one first. Without them, nothing is decrypted and no retired key is used. */
  readonly keys?: readonly EncryptionKey[];
  /** For `latest`, if etcd was running when the restore was first asked for. */
  readonly rollback?: Rollback;
  /** May add to the data. */
  finish?(etcd: Etcd, restored: Restored): Promise<void>;
}

export interface Restored {
  readonly snapshot: string;
  /** Of the Kubernetes that made the snapshot, if that says. */
  readonly minor?: number;
  /** Whether the log after the snapshot was replayed. */
  readonly withLog: boolean;
  /** Later writes are not in it. */
  readonly time: string;
  /** Of the last write that it holds, as the old etcd counted. */
  readonly revision: number;
  readonly objects: number;
  /** All that is encrypted was. False if something is damaged, nothing is encrypted, or no key was given. */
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

/** The member of an etcd that is thrown away. */
export const ANYONE = { name: "trial", peerURL: "http://127.0.0.1:2380" };

/** Restores into a folder that is thrown away. */
export function restoreOnTrial(bucket: Bucket, order: Omit<RestoreOrder, "folder" | "member">): Promise<Restored> {
  return inScratch((scratch) => restore(bucket, { ...order, member: ANYONE, folder: join(scratch, "data") }));
}

async function build(bucket: Bucket, order: RestoreOrder): Promise<Restored> {
  const { target, keys = [] } = order;
  const rollback = target === LATEST ? order.rollback : undefined;
  const name = TIME_NAME.test(target) ? target : undefined;
  const moment = name || target === LATEST ? undefined : Date.parse(target);
  const retired = await retiredKeys(bucket, keys).catch((error) => {
    throw new Error(`the bucket cannot be read; check etcd.backup.s3 and the credentials: ${reasonOf(error)}`);
  });
  const fingerprints = [...order.fingerprints, ...retired.map(fingerprintOf)];
  const { snapshot, minor, passedOver, revision } = await inScratch(async (scratch) => {
    const wanted = { name, before: moment ?? rollback?.askedAt, fingerprints, isAttended: keys.length > 0 };
    const chosen = await chooseSnapshot(bucket, wanted, scratch);
    return { ...chosen, revision: await unpack(chosen.file, order) };
  });
  return withPrivateEtcd(order.folder, async (etcd) => {
    await clearAlarms(etcd);
    const base = { revision, time: snapshot.time, history: snapshot.history ?? "" };
    // An etcd that has another history lacks this log's writes, so they are wanted.
    const withLog = !name && !(rollback && (rollback.history ?? base.history) === base.history);
    const reached = withLog ? await replay(bucket, base, etcd, moment) : { ...base, gap: undefined };
    const [active, ...others] = keys;
    const { decrypted = 0, damaged = [] } = active ? await openAll(etcd, [active, ...others, ...retired]) : {};
    await beginHistory(etcd);
    const { count = 0 } = await etcd.call<Range>("kv/range", { ...under(OBJECTS), count_only: true });
    const restored = {
      snapshot: snapshot.name,
      minor,
      withLog,
      time: momentAt(reached.time),
      revision: reached.revision,
      objects: Number(count),
      decrypted: decrypted > 0 && damaged.length === 0,
      warnings: [
        ...passedOver,
        ...(reached.gap ? [reached.gap] : []),
        ...(damaged.length > 0 ? [describeDamage(damaged)] : []),
      ],
    };
    if (damaged.length > 0)
      await etcd.put(REPORT_KEY, lossReport(`In snapshot ${snapshot.name}, ${describeDamage(damaged)}`));
    await order.finish?.(etcd, restored);
    return restored;
  });
}

/** The revision jumps forward and is marked compacted, so that every client lists afresh. Returns the snapshot's own. */
export async function unpack(
  file: string,
  { folder, member: { name, peerURL } }: Pick<RestoreOrder, "folder" | "member">,
): Promise<number> {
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
export async function clearAlarms(etcd: Etcd): Promise<void> {
  const { alarms = [] } = await etcd.call<{ alarms?: object[] }>("maintenance/alarm", { action: "GET" });
  for (const alarm of alarms) await etcd.call("maintenance/alarm", { ...alarm, action: "DEACTIVATE" });
}
