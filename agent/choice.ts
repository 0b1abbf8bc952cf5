/** Finds the snapshot that a restore starts from. */
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { ReadableBucket } from "./bucket";
import { hashOf } from "./files";
import {
  fileOf,
  isBackup,
  isUploaded,
  type Manifest,
  manifestOf,
  parseManifest,
  type Snapshot,
  snapshotsIn,
} from "./layout";
import { reasonOf } from "./programs";

const NAMES_SHOWN = 5;

export interface Wanted {
  /** Without it, the newest that can be used. */
  readonly name?: string;
  /** It must hold nothing from after this time. */
  readonly before?: number;
  /** Of the encryption keys at hand. */
  readonly fingerprints: readonly string[];
  /** A person can choose, so a newer snapshot under an unknown key is no reason to go far back. */
  readonly isAttended: boolean;
}

export interface Chosen {
  readonly snapshot: Snapshot;
  readonly minor?: number;
  /** Downloaded and checked. */
  readonly file: string;
  /** Why newer ones could not be used. */
  readonly passedOver: string[];
}

export async function chooseSnapshot(bucket: ReadableBucket, wanted: Wanted, into: string): Promise<Chosen> {
  const { name, before = Infinity } = wanted;
  const objects = await bucket.list().catch((error) => {
    throw new Error(`the bucket cannot be read; check etcd.backup.s3 and the credentials: ${reasonOf(error)}`);
  });
  const all = snapshotsIn(objects).filter(isUploaded);
  if (all.length === 0) throw new Error("the bucket has no snapshots of this shoot; check etcd.backup.s3");
  const passedOver: string[] = [];
  const candidates = all.filter((one) => (name ? one.name === name : isBackup(one) && one.time <= before));
  for await (const { snapshot, manifest } of fullestFirst(bucket, candidates)) {
    if ((manifest?.finished ?? 0) > before) continue;
    const file = join(into, fileOf(snapshot));
    let flaw = flawOf(manifest, wanted.fingerprints);
    if (!flaw) {
      await bucket.download("", [fileOf(snapshot)], into);
      if ((await hashOf(file)).digest("hex") === manifest?.sha256)
        return { snapshot, minor: manifest.minor, file, passedOver };
      await rm(file);
      flaw = "it is damaged: its SHA-256 is not the one recorded";
    }
    if (name) throw new Error(`${flaw}; choose another snapshot`);
    if (wanted.isAttended && manifest?.keys.some((key) => !wanted.fingerprints.includes(key)))
      throw new Error(`snapshot ${snapshot.name} cannot be used, as ${flaw}; name an older one, or an earlier moment`);
    if (passedOver.length < NAMES_SHOWN) passedOver.push(`snapshot ${snapshot.name} was passed over, as ${flaw}`);
  }
  if (passedOver.length > 0) throw new Error(`no snapshot can be used: ${passedOver[0]}`);
  if (!name)
    throw new Error(`no snapshot is old enough; name one, or a moment after the oldest, which is ${all.at(-1)?.name}`);
  const newest = all.slice(0, NAMES_SHOWN).map((snapshot) => snapshot.name);
  throw new Error(`the bucket has no such snapshot; the newest are ${newest.join(" ")}`);
}

interface Described {
  readonly snapshot: Snapshot;
  readonly manifest?: Manifest;
}

/**
 * Names come from the clocks of several nodes, and a member may lag, so an earlier name can hold more writes. The log may begin
 * only after that one.
 */
async function* fullestFirst(bucket: ReadableBucket, newestFirst: readonly Snapshot[]): AsyncGenerator<Described> {
  let held: Described | undefined;
  for (const snapshot of newestFirst) {
    const manifest = snapshot.history ? parseManifest(String(await bucket.read(manifestOf(snapshot)))) : undefined;
    const isRival = held?.snapshot.history === snapshot.history;
    if (isRival && (manifest?.revision ?? 0) > (held?.manifest?.revision ?? Infinity)) {
      yield { snapshot, manifest };
      continue;
    }
    if (held) yield held;
    held = { snapshot, manifest };
  }
  if (held) yield held;
}

export function flawOf(manifest: Manifest | undefined, fingerprints: readonly string[]): string | undefined {
  if (!manifest) return "its manifest is missing from the bucket, so it cannot be checked";
  if (manifest.keys.length === 0) return "its manifest is damaged";
  const missing = manifest.keys.find((key) => !fingerprints.includes(key));
  return missing && `it needs encryption key ${missing}, which is another shoot's, or was retired without a copy`;
}
