import { randomBytes, randomInt } from "node:crypto";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { refuseOlderData } from "./age";
import type { Bucket } from "./bucket";
import type { Etcd } from "./etcd";
import { hashOf, inScratch } from "./files";
import { headOf } from "./history";
import { keyNameOf, OBJECTS } from "./keys";
import { fileOf, formatManifest, manifestOf, nameAt, type Snapshot, timeOf, undoMarkOf } from "./layout";
import { etcdEnvironment, revisionOf, run } from "./programs";

/** etcd ends a snapshot with the SHA-256 of the rest. */
const TRAILER_BYTES = 32;
const NAMES_TRIED = 5;

export type Saved = Required<Omit<Snapshot, "undoes">> & { readonly revision: number };

interface Marks {
  /** The id of the restore whose replaced data this is. */
  readonly undoes?: string;
  readonly minor?: number;
}

/** Stores etcd's own file, after a manifest with its SHA-256 and the encryption keys that it needs. */
export async function takeSnapshot(
  etcd: Etcd,
  bucket: Bucket,
  fingerprints: readonly string[],
  marks: Marks = {},
): Promise<Saved> {
  if (!marks.undoes) await refuseOlderData(etcd, bucket, fingerprints);
  // A name promises every write from before its time, so a later name needs a later snapshot.
  for (let tries = 0; tries < NAMES_TRIED; tries++) {
    const saved = await inScratch((scratch) => save(etcd, bucket, fingerprints, marks, join(scratch, "snapshot.db")));
    if (saved) return saved;
    await sleep(1000 + randomInt(1000));
  }
  throw new Error(`other snapshots took the name of this one ${NAMES_TRIED} times`);
}

/** Undefined if another snapshot has the name of this second. */
async function save(
  etcd: Etcd,
  bucket: Bucket,
  fingerprints: readonly string[],
  { undoes, minor }: Marks,
  file: string,
): Promise<Saved | undefined> {
  const { history } = await headOf(etcd);
  const name = nameAt(Date.now());
  const args = [`--endpoints=${etcd.url}`, "--command-timeout=30m", "snapshot", "save", file];
  await run("etcdctl", args, etcdEnvironment());
  const finished = Date.now();
  if ((await headOf(etcd)).history !== history) throw new Error("etcd was restored or emptied during the snapshot");
  const [{ size: bytes }, revision] = [await stat(file), await revisionOf(file)];
  const keys = await keysInUse(etcd, revision, fingerprints);
  const manifest = formatManifest({ sha256: await checkedSHA256(file, bytes), keys, revision, finished, minor });
  const isNamed = await takeIfFree(bucket, name, async () => {
    await bucket.write(manifestOf({ name, history }), manifest);
    if (undoes) await bucket.write(undoMarkOf({ name, undoes }), `taken before restore ${undoes}\n`);
  });
  if (!isNamed) return undefined;
  await bucket.upload(file, fileOf({ name }));
  return { name, time: timeOf(name), bytes, history, revision };
}

export async function checkedSHA256(file: string, bytes: number): Promise<string> {
  const hash = await hashOf(file, bytes - TRAILER_BYTES);
  const trailer = await buffer(createReadStream(file, { start: bytes - TRAILER_BYTES }));
  if (!hash.copy().digest().equals(trailer)) throw new Error("the snapshot was damaged on its way from etcd");
  return hash.update(trailer).digest("hex");
}

/** Only keys in use are recorded, so that a snapshot from the end of a rotation needs no retired one. In doubt, all are. */
async function keysInUse(etcd: Etcd, revision: number, fingerprints: readonly string[]): Promise<readonly string[]> {
  if (fingerprints.length === 1) return fingerprints;
  const used = new Set<string | undefined>();
  try {
    for await (const stored of etcd.scan(OBJECTS, revision)) used.add(keyNameOf(stored));
  } catch {
    return fingerprints;
  }
  return fingerprints.filter((fingerprint, index) => index === 0 || used.has(fingerprint.split(":")[0]));
}

/** Stores have no common way to create an object only once, so each writer leaves a claim and then looks for another's. */
async function takeIfFree(bucket: Bucket, name: string, take: () => Promise<void>): Promise<boolean> {
  const claim = `${name}.${randomBytes(4).toString("hex")}.claim`;
  await bucket.write(claim, "claimed\n");
  try {
    const isFree = (await bucket.list()).every((object) => object.name === claim || !object.name.startsWith(name));
    if (isFree) await take();
    return isFree;
  } finally {
    // A bucket that refuses this gets its warning from retention.
    await bucket.remove("", [claim]).catch(() => undefined);
  }
}
