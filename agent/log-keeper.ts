import { setTimeout as sleep } from "node:timers/promises";
import { holdIfBehind } from "./age";
import type { Bucket } from "./bucket";
import type { Etcd, KeyValue } from "./etcd";
import { beginHistory, headOf } from "./history";
import {
  type Change,
  type Entry,
  isBackup,
  logFolderOf,
  manifestOf,
  parseManifest,
  segmentsIn,
  type Snapshot,
  snapshotsIn,
} from "./layout";
import { LogWriter } from "./log-writer";
import { reasonOf } from "./programs";
import { logAfter } from "./replay";
import { takeSnapshot } from "./snapshot";

export interface Pace {
  /** Between two looks at etcd's revision, and before another try. */
  readonly tickMs: number;
  readonly flushMs: number;
}

const PACE: Pace = { tickMs: 1000, flushMs: 10_000 };
/** With more than this in memory, reading waits for the store. */
const BACKLOG_BYTES = 4 * 2 ** 20;
/** A connection to a dead node just falls silent. */
const STALLED_TICKS = 10;
const FAILED_SNAPSHOT_TICKS = 30;
const LEASES_REMEMBERED = 1000;
/** For a lease that has already ended, and whose keys the log is about to delete. */
const ENDED_LEASE_SECONDS = 60;

/** Copies every write of an etcd into the bucket. Where it cannot go on from the last one, it begins again with a snapshot. */
export class LogKeeper {
  /** The bucket has every write from before this time. */
  storedUntil = 0;
  /** Every write from before this time has been read. */
  private readUntil = 0;
  private writer: LogWriter | undefined;
  private readonly leases = new Map<string, number>();

  constructor(
    private readonly etcd: Etcd,
    private readonly bucket: Bucket,
    private readonly fingerprints: readonly string[],
    private readonly report: (line: string) => void,
    private readonly pace = PACE,
    private readonly minor?: number,
  ) {}

  /** Returns after `stop`, with all that it has read stored. */
  async run(stop: AbortSignal): Promise<void> {
    const repeat = async (pause: () => number, work: () => Promise<void>) => {
      while (!stop.aborted) {
        await work().catch((error) => stop.aborted || this.report(reasonOf(error)));
        await sleep(pause(), undefined, { signal: stop }).catch(() => undefined);
      }
    };
    const { tickMs, flushMs } = this.pace;
    await Promise.all([
      repeat(
        () => tickMs,
        () => this.follow(stop),
      ),
      repeat(
        () => (Date.now() - this.storedUntil > 2 * flushMs ? tickMs : flushMs),
        () => this.flush(),
      ),
    ]);
    await this.flush();
  }

  private async flush(): Promise<void> {
    const { readUntil } = this;
    await this.writer?.flush();
    this.storedUntil = Math.max(this.storedUntil, readUntil);
  }

  private async follow(stop: AbortSignal): Promise<void> {
    const { history } = await headOf(this.etcd);
    const writer = this.writer?.history === history ? this.writer : await this.resume(history, stop);
    if ((await headOf(this.etcd)).revision < writer.last) {
      await beginHistory(this.etcd);
      await holdIfBehind(this.etcd, writer.last);
      throw new Error("etcd has gone back to older data, whose revisions would clash with the log's");
    }
    if (writer.backlogBytes > BACKLOG_BYTES) await this.flush();
    const broken = new AbortController();
    const breakOff = () => broken.abort();
    stop.addEventListener("abort", breakOff);
    try {
      stop.throwIfAborted();
      await Promise.race([this.copy(writer, broken.signal), this.keepTime(writer, broken.signal)]);
    } finally {
      breakOff();
      stop.removeEventListener("abort", breakOff);
      // If the volume is lost, a restore begins within seconds.
      this.flush().catch(() => undefined);
    }
    this.report(`etcd has compacted the revisions after ${writer.last}, so the log has a gap`);
    await this.startFromSnapshot(history, writer.last, stop);
  }

  private async resume(history: string, stop: AbortSignal): Promise<LogWriter> {
    const newest =
      (await this.newestSnapshot(history)) && segmentsIn(await this.bucket.list(logFolderOf(history))).at(-1);
    if (!newest) return this.startFromSnapshot(history, 0, stop);
    let last: Entry | undefined;
    for await (const entry of logAfter(this.bucket, { history, revision: newest.first - 1 }, [newest])) last = entry;
    // Its `time` is when it was read, and the keeper before this one may have had more to catch up on.
    return last
      ? this.startAt({ history, revision: last.revision, time: last.after })
      : this.startFromSnapshot(history, newest.last, stop);
  }

  /** Undefined if it is another history's: a restore of the newest data would then never look at this log. */
  private async newestSnapshot(history: string): Promise<Snapshot | undefined> {
    const newest = snapshotsIn(await this.bucket.list()).find(isBackup);
    return newest?.history === history ? newest : undefined;
  }

  /** From the newest one if that is past `revision`, or else from a new one. */
  private async startFromSnapshot(history: string, revision: number, stop: AbortSignal): Promise<LogWriter> {
    const newest = await this.newestSnapshot(history);
    const holds = (newest && parseManifest(String(await this.bucket.read(manifestOf(newest)))).revision) ?? 0;
    if (newest && holds > revision) return this.startAt({ history, revision: holds, time: newest.time });
    const saved = await takeSnapshot(this.etcd, this.bucket, this.fingerprints, { minor: this.minor }).catch(
      async (error: unknown) => {
        // Each try reads the whole database.
        await sleep(FAILED_SNAPSHOT_TICKS * this.pace.tickMs, undefined, { signal: stop });
        throw error;
      },
    );
    this.report(`saved ${saved.name}`);
    return this.startAt(saved);
  }

  private async startAt(start: { history: string; revision: number; time: number }): Promise<LogWriter> {
    await this.flush();
    this.readUntil = start.time;
    return (this.writer = new LogWriter(this.bucket, start.history, start.revision));
  }

  /** Returns only if the next revision has been compacted. */
  private async copy(writer: LogWriter, signal: AbortSignal): Promise<void> {
    let open: Entry | undefined;
    const close = () => {
      // A newer watch may have taken over.
      signal.throwIfAborted();
      if (open) writer.add(open);
      open = undefined;
    };
    for await (const response of this.etcd.watch(writer.last + 1, signal)) {
      if (response.compact_revision) return;
      if (response.canceled) throw new Error(`etcd has cancelled the watch: ${response.cancel_reason}`);
      for (const { type, kv } of response.events ?? []) {
        const revision = Number(kv.mod_revision);
        if (open?.revision !== revision) close();
        // Every revision changes a key, so none can be missing from a watch of all keys.
        if (revision !== writer.last + 1) return;
        open ??= { revision, after: this.readUntil, time: Date.now(), changes: [] };
        open.changes.push(type === "DELETE" ? { key: kv.key } : await this.changeOf(kv));
      }
      if (!response.fragment) close();
      if (writer.backlogBytes > BACKLOG_BYTES) await this.flush();
    }
  }

  private async changeOf({ key, value = "", lease: id }: KeyValue): Promise<Change> {
    if (!id) return { key, value };
    let seconds = this.leases.get(id);
    if (!seconds) {
      const { grantedTTL } = await this.etcd.call<{ grantedTTL?: string }>("lease/timetolive", { ID: id });
      if (this.leases.size >= LEASES_REMEMBERED) this.leases.clear();
      this.leases.set(id, (seconds = Number(grantedTTL) || ENDED_LEASE_SECONDS));
    }
    return { key, value, lease: { id, seconds } };
  }

  /** Learns up to when the watch has delivered everything. It ends only with an error. */
  private async keepTime(writer: LogWriter, signal: AbortSignal): Promise<void> {
    for (let stalled = 0; stalled < STALLED_TICKS;) {
      const [asked, before] = [Date.now(), writer.last];
      const head = await headOf(this.etcd);
      if (head.history !== writer.history) throw new Error("etcd was restored or emptied");
      await sleep(this.pace.tickMs, undefined, { signal });
      if (writer.last >= head.revision) this.readUntil = asked;
      stalled = writer.last >= head.revision || writer.last > before ? 0 : stalled + 1;
    }
    throw new Error("the watch has fallen silent");
  }
}
