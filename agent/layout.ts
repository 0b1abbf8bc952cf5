/** The names of the objects in a shoot's folder. They are stored: add to them, never change one. */

export interface StoredObject {
  readonly name: string;
  readonly bytes: number;
}

/** The folder of retired encryption keys, and of the copies of all keys. */
export const KEYS = "keys";

export const isKeyCopy = ({ name }: StoredObject) => name.endsWith(".age");

export const TIME_NAME = /^\d{4}-\d\d-\d\dT\d\d-\d\d-\d\dZ$/;

export function nameAt(time: number): string {
  return momentAt(time).replaceAll(":", "-");
}

export function timeOf(name: string): number {
  return Date.parse(name.replace(/T(\d\d)-(\d\d)-/, "T$1:$2:"));
}

/** To the second, as users write it in `restore.at`. */
export function momentAt(time: number): string {
  return `${new Date(time).toISOString().slice(0, 19)}Z`;
}

export interface Snapshot {
  readonly name: string;
  /** When it was begun. */
  readonly time: number;
  /** Undefined if only its manifest is there, which is what a failed upload leaves. */
  readonly bytes?: number;
  /** Names one unbroken life of a database. Undefined if its manifest is missing. */
  readonly history?: string;
  /** The id of the restore that took it, of the data that it replaced. */
  readonly undoes?: string;
}

export const fileOf = ({ name }: Pick<Snapshot, "name">) => `${name}.db`;
export const manifestOf = ({ name, history }: Pick<Snapshot, "name" | "history">) => `${name}.${history}.manifest`;
export const undoMarkOf = ({ name, undoes }: Pick<Snapshot, "name" | "undoes">) => `${name}.${undoes}.undo`;

/** The newest first. */
export function snapshotsIn(objects: readonly StoredObject[]): Snapshot[] {
  const found = new Map<string, Snapshot>();
  for (const { name: object, bytes } of objects) {
    const [, name = "", history, undoes] = /^([^.]+)\.(?:db|(\w+)\.manifest|([\w-]+)\.undo)$/.exec(object) ?? [];
    if (!TIME_NAME.test(name)) continue;
    const known = history ? { history } : undoes ? { undoes } : { bytes };
    found.set(name, { ...found.get(name), name, time: timeOf(name), ...known });
  }
  return [...found.values()].sort((a, b) => b.time - a.time);
}

export const isUploaded = ({ bytes }: Snapshot) => bytes !== undefined;

/** What a restore replaced is data that someone did not want, so it never counts as the newest. */
export const isBackup = (snapshot: Snapshot) => isUploaded(snapshot) && !snapshot.undoes;

/** As `seedbed backup` prints one. */
export const listed = ({ name, time, bytes = 0, undoes }: Snapshot) => ({
  name,
  time: momentAt(time),
  bytes,
  ...(undoes && { undoes }),
});

/** The oldest first. */
export function listingOf(objects: readonly StoredObject[]) {
  return { snapshots: snapshotsIn(objects).filter(isUploaded).reverse().map(listed) };
}

export interface Manifest {
  readonly sha256: string;
  /** The fingerprints of the encryption keys that the snapshot needs. */
  readonly keys: readonly string[];
  /** Format 1 has neither this nor `finished`. */
  readonly revision?: number;
  /** It holds no write from after this time. */
  readonly finished?: number;
  /** Of the Kubernetes that wrote it: 34 for 1.34. Older snapshots have none. */
  readonly minor?: number;
}

export function formatManifest({ sha256, keys, revision, finished, minor }: Manifest & { finished: number }): string {
  const lines = [`sha256 ${sha256}`, ...keys.map((key) => `key ${key}`), `revision ${revision}`];
  if (minor) lines.push(`kubernetes 1.${minor}`);
  return `${[...lines, `finished ${new Date(finished).toISOString()}`].join("\n")}\n`;
}

export function parseManifest(text: string): Manifest {
  const values = (field: string) =>
    text.split("\n").flatMap((line) => (line.startsWith(`${field} `) ? [line.slice(field.length + 1)] : []));
  const [[sha256 = ""], [revision], [finished = ""]] = [values("sha256"), values("revision"), values("finished")];
  return {
    sha256,
    keys: values("key"),
    revision: Number(revision) || undefined,
    finished: Date.parse(finished) || undefined,
    minor: Number(values("kubernetes")[0]?.slice("1.".length)) || undefined,
  };
}

/** One object of the continuous log: gzipped lines of JSON, an `Entry` for each revision from `first` to `last`. */
export interface Segment {
  readonly first: number;
  readonly last: number;
  /** Of its last entry, cut to the second. */
  readonly time: number;
}

export const logFolderOf = (history: string) => `log/${history}`;
export const segmentName = ({ first, last, time }: Segment) => `${nameAt(time)}.${first}-${last}.jsonl.gz`;

/** In the order of their revisions. An upload that was repeated makes two overlap. */
export function segmentsIn(objects: readonly StoredObject[]): Segment[] {
  return objects
    .flatMap(({ name }) => {
      const [, time, first, last] = /^([^.]+)\.(\d+)-(\d+)\.jsonl\.gz$/.exec(name) ?? [];
      return time ? [{ first: Number(first), last: Number(last), time: timeOf(time) }] : [];
    })
    .sort((a, b) => a.first - b.first || a.last - b.last);
}

/** Keys and values are in base64. */
export interface Change {
  readonly key: string;
  /** Undefined for a deletion. */
  readonly value?: string;
  readonly lease?: { readonly id: string; readonly seconds: number };
}

/** One transaction. etcd keeps no times, so all that is known is that it was made between `after` and `time`. */
export interface Entry {
  readonly revision: number;
  readonly after: number;
  readonly time: number;
  readonly changes: Change[];
}
