import { gzipSync } from "node:zlib";
import type { Bucket } from "./bucket";
import { type Entry, logFolderOf, segmentName } from "./layout";

const PACK_AT_CHARACTERS = 2 ** 19;

/** Collects the entries of one unbroken run of revisions, and stores them as segments, in order. */
export class LogWriter {
  /** The newest revision that it has. */
  last: number;
  private stored: number;
  private time = 0;
  private lines = "";
  /** Gzip streams, which make one stream when they are joined. */
  private readonly packed: Buffer[] = [];
  private flushing: Promise<unknown> = Promise.resolve();

  /** The bucket already has everything up to `revision`. */
  constructor(
    private readonly bucket: Bucket,
    readonly history: string,
    revision: number,
  ) {
    this.last = this.stored = revision;
  }

  get backlogBytes(): number {
    return this.packed.reduce((sum, { length }) => sum + length, 0);
  }

  add(entry: Entry): void {
    [this.last, this.time] = [entry.revision, entry.time];
    this.lines += `${JSON.stringify(entry)}\n`;
    if (this.lines.length > PACK_AT_CHARACTERS) this.pack();
  }

  /** After a failure, nothing is dropped. */
  flush(): Promise<void> {
    const flushed = this.flushing.then(() => this.store());
    this.flushing = flushed.catch(() => undefined);
    return flushed;
  }

  private async store(): Promise<void> {
    this.pack();
    const { last, time } = this;
    const { length } = this.packed;
    if (length === 0) return;
    const name = segmentName({ first: this.stored + 1, last, time });
    await this.bucket.write(`${logFolderOf(this.history)}/${name}`, Buffer.concat(this.packed));
    this.packed.splice(0, length);
    this.stored = last;
  }

  private pack(): void {
    if (this.lines) this.packed.push(gzipSync(this.lines, { level: 1 }));
    this.lines = "";
  }
}
