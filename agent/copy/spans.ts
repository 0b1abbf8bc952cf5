/** Which times a bucket knows. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Bucket } from "../bucket";
import { inScratch } from "../files";
import { type Entry, isBackup, logFolderOf, manifestOf, momentAt, parseManifest } from "../layout";
import { type Segment, segmentsIn, snapshotsIn } from "../layout";
import { reasonOf } from "../programs";
import { logAfter, TOLERANCE_MS } from "../replay";
import { type Asked, Refusal } from "./order";

/** The log stores a segment every ten seconds. */
const CATCH_UP_SECONDS = 30;

/** A snapshot, and the unbroken log from there to the next. */
export interface Span {
  readonly snapshot: string;
  readonly history: string;
  /** When the snapshot was begun, and when it was finished. */
  readonly time: number;
  readonly finished: number;
  readonly revision: number;
  readonly segments: readonly Segment[];
  /** The next snapshot's revision, if the log leads there. */
  readonly joinsAt?: number;
}

export const endOf = ({ segments, time }: Span) => segments.at(-1)?.time ?? time;

async function snapshotsOf(bucket: Bucket) {
  const objects = await bucket.list().catch((error) => {
    throw new Error(`the bucket cannot be read; check etcd.backup.s3 and the credentials: ${reasonOf(error)}`);
  });
  return snapshotsIn(objects).filter((snapshot) => isBackup(snapshot) && snapshot.history);
}

/** The oldest first. */
export async function spansIn(bucket: Bucket): Promise<Span[]> {
  const snapshots = (await snapshotsOf(bucket)).reverse();
  if (snapshots.length === 0) throw new Error("the bucket has no snapshots of this shoot; run `seedbed backup now`");
  const starts = await inScratch(async (scratch) => {
    await bucket.download("", snapshots.map(manifestOf), scratch);
    const reading = snapshots.map(async ({ name, time, history = "" }) => {
      const manifest = parseManifest(await readFile(join(scratch, manifestOf({ name, history })), "utf8"));
      // No log follows a snapshot of format 1.
      return { snapshot: name, history, time, finished: manifest.finished ?? time, revision: manifest.revision ?? NaN };
    });
    return Promise.all(reading);
  });
  const logs = new Map<string, Segment[]>();
  for (const history of new Set(starts.map((start) => start.history)))
    logs.set(history, segmentsIn(await bucket.list(logFolderOf(history))));
  return starts.map((start, index) => {
    const next = starts[index + 1];
    const goal = next?.history === start.history ? next.revision : Infinity;
    const segments: Segment[] = [];
    let reached = start.revision;
    for (const segment of logs.get(start.history) ?? []) {
      if (!(segment.first <= reached + 1 && segment.last > reached && reached < goal)) continue;
      segments.push(segment);
      reached = segment.last;
    }
    return { ...start, segments, joinsAt: reached >= goal ? goal : undefined };
  });
}

/** The entries of a span that come after the revision `from`, up to and with `to`. */
export async function* entriesOf(
  bucket: Bucket,
  span: Span,
  from = span.revision,
  to = Infinity,
): AsyncGenerator<Entry> {
  const last = Math.min(to, span.joinsAt ?? Infinity);
  const segments = span.segments.filter(({ first }) => first <= last);
  for await (const entry of logAfter(bucket, { history: span.history, revision: from }, segments)) {
    if (entry.revision > last) return;
    yield entry;
  }
}

/** Waits until the log has stored the writes up to a recent moment. Leases are renewed all the time, so there always is a later one. */
export async function catchUp(bucket: Bucket, moment: number): Promise<void> {
  for (const began = Date.now(); Date.now() - began < CATCH_UP_SECONDS * 1000; await sleep(500)) {
    const [newest] = await snapshotsOf(bucket);
    const last = newest && segmentsIn(await bucket.list(logFolderOf(newest.history ?? ""))).at(-1);
    if ((last?.time ?? 0) >= moment) return;
  }
}

/** What to restore for a moment: the moment itself, if the log has it, or else a snapshot. */
export function targetFor(
  spans: readonly Span[],
  moment: number,
  log: Asked["past"]["log"],
): { target: string; notes: string[] } {
  const span = spans.findLast(({ finished }) => finished <= moment);
  if (span && span.segments.length > 0 && (span.joinsAt || moment <= endOf(span) + TOLERANCE_MS))
    return { target: new Date(moment).toISOString(), notes: [] };
  const alone = spans.findLast(({ time }) => time <= moment);
  if (alone && (log === "off" || moment <= alone.finished + TOLERANCE_MS)) {
    const why = log === "off" ? "the shoot has snapshots only" : "the log does not have that moment";
    return { target: alone.snapshot, notes: [`${why}, so this is the snapshot of ${momentAt(alone.time)}`] };
  }
  const [before, after] = [alone && endOf(alone), spans.find(({ time }) => time > moment)?.time];
  const where = !before ? "before the oldest snapshot" : after ? "in a gap of the log" : "after the end of the log";
  const nearest = [before, after].flatMap((time) => (time ? momentAt(time) : [])).join(" or ");
  throw new Refusal(`${momentAt(moment)} is ${where}; the nearest moment that can be had is ${nearest}`);
}
