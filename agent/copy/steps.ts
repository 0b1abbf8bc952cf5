/** All that a bucket knows of a shoot's writes, in order: the log where there is one, and else what differs between snapshots. */
import { createHash } from "node:crypto";
import { decode, type Etcd } from "../etcd";
import { OBJECTS } from "../keys";
import { type Change, momentAt } from "../layout";
import { reasonOf } from "../programs";
import type { Backups } from "./backups";
import { DEFINITION_KEYS } from "./etcd-keys";
import { entriesOf, type Span } from "./spans";

export interface Step {
  readonly change: Change;
  /** It was made between these times. */
  readonly after: number;
  readonly time: number;
  readonly isFromLog: boolean;
}

const hashOf = (value = "") => createHash("sha1").update(value).digest("base64");

export class Steps {
  readonly notes: string[] = [];
  /** Of the values as the shoot had them, by key. The copy's own API server writes into its etcd too. */
  private readonly hashes = new Map<string, string>();

  /** The copy has the data of the first span's snapshot. */
  constructor(
    private readonly backups: Backups,
    private readonly spans: readonly Span[],
  ) {}

  /** Must come before the API server starts. */
  async begin(etcd: Etcd): Promise<void> {
    if (this.spans.length === 1) return;
    for await (const { key, value } of etcd.scan(OBJECTS)) this.hashes.set(key, hashOf(value));
  }

  async walk(take: (step: Step) => Promise<void>): Promise<void> {
    const tracked = (step: Step) => {
      const { key, value } = step.change;
      if (value === undefined) this.hashes.delete(key);
      else if (this.spans.length > 1 && String(decode(key)).startsWith(OBJECTS)) this.hashes.set(key, hashOf(value));
      return take(step);
    };
    let [reached, time, isJoined] = [0, this.spans[0]?.time ?? 0, true];
    for (const span of this.spans) {
      if (!isJoined && !(await this.jump(span, time, tracked))) continue;
      this.backups.report(`reading the backups from ${momentAt(span.time)}`);
      [reached, time] = [span.revision, Math.max(time, span.time)];
      for await (const entry of entriesOf(this.backups.bucket, span)) {
        for (const change of entry.changes)
          await tracked({ change, after: entry.after, time: entry.time, isFromLog: true });
        [reached, time] = [entry.revision, entry.time];
      }
      isJoined = reached === span.joinsAt;
    }
  }

  /** False if the snapshot cannot be used. */
  private async jump(to: Span, after: number, take: (step: Step) => Promise<void>): Promise<boolean> {
    let hasOpened = false;
    const step = (change: Change) => take({ change, after, time: to.time, isFromLog: false });
    const compare = async (other: Etcd) => {
      hasOpened = true;
      const gone = new Set(this.hashes.keys());
      // An object can be read only while its CRD is there, so that comes first and goes last.
      for (const folder of [DEFINITION_KEYS, OBJECTS]) {
        for await (const { key, value = "" } of other.scan(folder)) {
          gone.delete(key);
          if (this.hashes.get(key) !== hashOf(value)) await step({ key, value });
        }
      }
      const isDefinition = (key: string) => Number(String(decode(key)).startsWith(DEFINITION_KEYS));
      for (const key of [...gone].sort((a, b) => isDefinition(a) - isDefinition(b))) await step({ key });
    };
    await this.backups.withData(to.snapshot, compare).catch((error: unknown) => {
      if (hasOpened) throw error;
      this.notes.push(`snapshot ${to.snapshot} is left out: ${reasonOf(error)}`);
    });
    return hasOpened;
  }
}
