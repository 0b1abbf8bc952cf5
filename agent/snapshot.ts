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

/** Stores etcd's own file, after a manifest with its SHA-256 and the encryption keys that it needs. `undoes` is a restore's id. */
export function takeSnapshot(
  etcd: Etcd,
  bucket: Bucket,
  fingerprints: readonly string[],
  { undoes, minor }: { undoes?: string; minor?: number } = {},
): Promise<Saved> {
  return inScratch(async (scratch) => {
    if (!undoes) await refuseOlderData(etcd, bucket, fingerprints);
    const file = join(scratch, "snapshot.db");
    const { history } = await headOf(etcd);
    const begun = Date.now();
    const save = [`--endpoints=${etcd.url}`, "--command-timeout=30m", "snapshot", "save", file];
    await run("etcdctl", save, etcdEnvironment());
    const finished = Date.now();
    if ((await headOf(etcd)).history !== history) throw new Error("etcd was restored or emptied during the snapshot");
    const [{ size: bytes }, revision] = [await stat(file), await revisionOf(file)];
    const keys = await keysInUse(etcd, revision, fingerprints);
    const manifest = formatManifest({ sha256: await checkedSHA256(file, bytes), keys, revision, finished, minor });
    const name = await underFreeName(bucket, begun, async (free) => {
      await bucket.write(manifestOf({ name: free, history }), manifest);
      if (undoes) await bucket.write(undoMarkOf({ name: free, undoes }), `taken before restore ${undoes}\n`);
    });
    await bucket.upload(file, fileOf({ name }));
    return { name, time: timeOf(name), bytes, history, revision };
  });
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
async function underFreeName(bucket: Bucket, time: number, take: (name: string) => Promise<void>): Promise<string> {
  for (let second = 0; second < NAMES_TRIED; second++) {
    const name = nameAt(time + second * 1000);
    const claim = `${name}.${randomBytes(4).toString("hex")}.claim`;
    await bucket.write(claim, "claimed\n");
    try {
      if ((await bucket.list()).every((object) => object.name === claim || !object.name.startsWith(name))) {
        await take(name);
        return name;
      }
    } finally {
      // A bucket that refuses this gets its warning from retention.
      await bucket.remove("", [claim]).catch(() => undefined);
    }
    await sleep(randomInt(1000));
  }
  throw new Error(`other snapshots are already named ${nameAt(time)} and the seconds after it`);
}
