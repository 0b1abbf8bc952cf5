import { createReadStream } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pipeline, Writable } from "node:stream";
import { pipeline as piped } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import type { Bucket, ReadableBucket } from "./bucket";
import type { Etcd, Range } from "./etcd";
import { newScratch } from "./files";
import { type Change, type Entry, logFolderOf, momentAt, type Segment, segmentName, segmentsIn } from "./layout";

/** The log reads the time once a second, so it can place a write no better than this even when nothing has failed. */
export const TOLERANCE_MS = 5000;
const SEGMENTS_PER_DOWNLOAD = 500;
/** etcd's own limit for a transaction. */
const BATCH_KEYS = 128;
const BATCH_CHARACTERS = 2 ** 22;
/** Room for the leases of thousands of nodes, which renew in turn and so merge only if all are held at once. */
const HELD_CHARACTERS = 2 ** 24;

/** The snapshot that the log is replayed onto. */
export interface Base {
  readonly history: string;
  readonly revision: number;
  readonly time: number;
}

export interface Replayed {
  /** Of the last write that etcd now holds. */
  readonly revision: number;
  readonly time: number;
  /** Set if the bucket has later writes behind a gap. */
  readonly gap?: string;
}

/** Applies the log up to the moment `until`, which it refuses if the log cannot tell, or else as far as it is unbroken. */
export async function replay(bucket: Bucket, base: Base, etcd: Etcd, until?: number): Promise<Replayed> {
  const later = segmentsIn(await bucket.list(logFolderOf(base.history))).filter(({ last }) => last > base.revision);
  const beyond = later.findIndex(({ time }) => time > (until ?? Infinity));
  const segments = beyond < 0 ? later : later.slice(0, beyond + 1);
  const batch = new Batch(etcd);
  let { revision, time } = base;
  let last: Entry | undefined;
  let next: Entry | undefined;
  for await (const entry of logAfter(bucket, base, segments)) {
    if (entry.time > (until ?? Infinity)) {
      next = entry;
      break;
    }
    for (const change of entry.changes) await batch.add(change);
    ({ revision, time } = last = entry);
  }
  await batch.commit();

  const hasGap = !next && later.some((segment) => segment.last > revision);
  const gap = hasGap ? `the log has a gap after ${momentAt(time)}, and what follows it cannot be used` : undefined;
  if (until === undefined) return { revision, time, gap };
  // An entry that was read late has an early `after`, and may hide writes from before the moment.
  const known = (next ?? last)?.after ?? time;
  if (until - known <= TOLERANCE_MS) return { revision, time };
  const reason = next
    ? `the log fell behind, and cannot tell when the writes between ${momentAt(known)} and ${momentAt(next.time + 1000)} were made`
    : (gap ?? `the log ends at ${momentAt(known)}`);
  throw new Error(`${reason}; choose another moment, or a snapshot from \`seedbed backup list\``);
}

/** The entries that follow a revision, up to the first gap. */
export async function* logAfter(
  bucket: ReadableBucket,
  { history, revision }: Pick<Base, "history" | "revision">,
  segments: readonly Segment[],
): AsyncGenerator<Entry> {
  const waiting = segments.filter(({ last }) => last > revision).map(segmentName);
  while (waiting.length > 0) {
    const [names, scratch] = [waiting.splice(0, SEGMENTS_PER_DOWNLOAD), await newScratch()];
    try {
      await bucket.download(logFolderOf(history), names, scratch);
      for await (const entry of entriesIn(names.map((name) => join(scratch, name)))) {
        if (entry.revision <= revision) continue;
        if (entry.revision > revision + 1) return;
        ({ revision } = entry);
        yield entry;
      }
    } finally {
      await rm(scratch, { recursive: true });
    }
  }
}

/** A damaged segment is left out whole, which makes it a gap. */
async function* entriesIn(files: readonly string[]): AsyncGenerator<Entry> {
  for (const file of files) {
    if (!(await isWhole(file))) continue;
    const input = pipeline(createReadStream(file), createGunzip(), () => undefined);
    for await (const line of createInterface({ input })) yield JSON.parse(line) as Entry;
  }
}

/** gzip's checksums come after the data. */
function isWhole(file: string): Promise<boolean> {
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  return piped(createReadStream(file), createGunzip(), nowhere).then(
    () => true,
    () => false,
  );
}

const lengthOf = (change?: Change) => (change?.key.length ?? 0) + (change?.value?.length ?? 0);

/** Writes only the last change of each key, since most of a log is a few leases that are renewed again and again. */
export class Batch {
  private readonly changes = new Map<string, Change>();
  private characters = 0;

  constructor(private readonly etcd: Etcd) {}

  async add(change: Change): Promise<void> {
    this.characters += lengthOf(change) - lengthOf(this.changes.get(change.key));
    this.changes.set(change.key, change);
    if (this.characters <= HELD_CHARACTERS) return;
    // Old values would otherwise fill the quota. A compaction that outlasts the call goes on, and must not fail a restore.
    const revision = await this.commit();
    await this.etcd.call("kv/compaction", { revision, physical: true }).catch(() => undefined);
  }

  /** Returns etcd's revision. */
  async commit(): Promise<string> {
    let [transaction, characters] = [[] as Change[], 0];
    for (const change of this.changes.values()) {
      transaction.push(change);
      characters += lengthOf(change);
      if (transaction.length < BATCH_KEYS && characters <= BATCH_CHARACTERS) continue;
      await this.write(transaction);
      [transaction, characters] = [[], 0];
    }
    this.changes.clear();
    this.characters = 0;
    return this.write(transaction);
  }

  private async write(changes: readonly Change[]): Promise<string> {
    for (const [ID, TTL] of new Map(changes.flatMap(({ lease }) => (lease ? [[lease.id, lease.seconds]] : [])))) {
      await this.etcd.call("lease/grant", { ID, TTL }).catch((error: Error) => {
        if (!error.message.includes("lease already exists")) throw error;
      });
    }
    const success = changes.map(({ key, value, lease }) =>
      value === undefined ? { request_delete_range: { key } } : { request_put: { key, value, lease: lease?.id } },
    );
    return (await this.etcd.call<Range>("kv/txn", { success })).header.revision;
  }
}
