/** Finds the last moment at which an object was whole. */
import { type AnyObject, pathOf } from "../../components/runtime/discovery";
import { encode, type Etcd, type Range } from "../etcd";
import { type Change, momentAt } from "../layout";
import { Batch } from "../replay";
import { type ApiServer, kindsOf } from "./api-server";
import type { Backups } from "./backups";
import { foldersOf, keyOf } from "./etcd-keys";
import { type DeletedObject, type Moment, Refusal } from "./order";
import { entriesOf, type Span } from "./spans";

interface Write {
  readonly revision: number;
  readonly change: Change;
}

/** One state of the object. */
interface Version {
  /** Of the copy's etcd, at which its API server shows it. */
  readonly shownAt: string;
  /** The write of the log that ended it, if any did. */
  readonly endedAt?: number;
}

type Use<T> = (api: ApiServer, moment: Moment) => Promise<T>;

/**
 * Gives `use` a copy from just before the write that began the object's last deletion. For a namespace, that is the one
 * that set its `deletionTimestamp`, long before its key went.
 */
export async function beforeDeletion<T>(backups: Backups, spans: readonly Span[], wanted: DeletedObject, use: Use<T>) {
  const { served, namespace, name, successor } = wanted;
  const keys = foldersOf(served).map((folder) => encode(keyOf({ folder, namespace, name })));
  for (const span of spans.filter(({ time }) => time <= (successor?.created ?? Infinity)).reverse()) {
    backups.report(`searching the backups from ${momentAt(span.time)}`);
    const writes: Write[] = [];
    let reached = span.revision;
    for await (const { revision, changes } of entriesOf(backups.bucket, span)) {
      writes.push(...changes.filter(({ key }) => keys.includes(key)).map((change) => ({ revision, change })));
      reached = revision;
    }
    // It was then as at the start of the later span, which has been looked at.
    if (writes.length === 0 && reached === span.joinsAt) continue;
    const found = await backups.withData(span.snapshot, (etcd) =>
      search(backups, etcd, span, { ...wanted, keys, writes }, use),
    );
    if (found) return found.result;
  }
  const what = `${served.kind} ${namespace ? `${namespace}/` : ""}${name}`;
  throw new Refusal(
    successor
      ? `${what} exists, and the backups show no deletion of it; give --at to bring back what it has lost since a moment`
      : `the backups, which begin at ${momentAt(spans[0]?.time ?? 0)}, have no ${what}; \`seedbed history\` lists what was deleted`,
  );
}

async function search<T>(
  backups: Backups,
  etcd: Etcd,
  span: Span,
  wanted: DeletedObject & { keys: readonly string[]; writes: readonly Write[] },
  use: Use<T>,
): Promise<{ result: T } | undefined> {
  let { revision, time } = span;
  async function advance(to = Infinity): Promise<void> {
    const batch = new Batch(etcd);
    for await (const entry of entriesOf(backups.bucket, span, revision, to)) {
      for (const change of entry.changes) await batch.add(change);
      ({ revision, time } = entry);
    }
    await batch.commit();
  }
  const [first] = wanted.writes;
  // Its CRD may be younger than the snapshot.
  if (first) await advance(first.revision - 1);
  const versions = await showVersions(etcd, wanted.keys, wanted.writes);
  if (versions.length === 0) return undefined;
  return backups.withApiServer(etcd, async (api) => {
    await kindsOf(api);
    const whole = await lastWhole(api, wanted, versions);
    if (!whole) return undefined;
    await advance(whole.endedAt && whole.endedAt - 1);
    await kindsOf(api);
    const unseen = `the log does not have the deletion, so this is how it was last seen, at ${momentAt(time)}`;
    return { result: await use(api, { time: momentAt(time), notes: whole.endedAt ? [] : [unseen] }) };
  });
}

/**
 * Puts each version into etcd's history, and then the first one back. That happens before an API server runs, whose
 * own controllers would act on a CRD that is being deleted.
 */
async function showVersions(etcd: Etcd, keys: readonly string[], writes: readonly Write[]): Promise<Version[]> {
  const ranges = await Promise.all(keys.map((key) => etcd.call<Range>("kv/range", { key })));
  const { header, kvs: [stored] = [] } = ranges.find(({ kvs }) => kvs) ?? (ranges[0] as Range);
  const versions: Version[] = stored ? [{ shownAt: header.revision, endedAt: writes[0]?.revision }] : [];
  for (const [index, { change }] of writes.entries()) {
    if (change.value === undefined) continue;
    const put = await etcd.call<Range>("kv/put", { key: change.key, value: change.value });
    versions.push({ shownAt: put.header.revision, endedAt: writes[index + 1]?.revision });
  }
  for (const key of keys) await etcd.call("kv/deleterange", { key });
  if (stored) await etcd.call("kv/put", { key: stored.key, value: stored.value });
  return versions;
}

async function lastWhole({ rest }: ApiServer, wanted: DeletedObject, versions: readonly Version[]) {
  const { served, namespace, name, successor } = wanted;
  for (const version of versions.toReversed()) {
    const query = new URLSearchParams({
      fieldSelector: `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}`,
      resourceVersion: version.shownAt,
      resourceVersionMatch: "Exact",
    });
    const list = await rest.get<{ items: AnyObject[] }>(`${pathOf(served, { namespace })}?${query.toString()}`);
    const metadata = list?.items[0]?.metadata;
    if (metadata && !metadata.deletionTimestamp && metadata.uid !== successor?.uid) return version;
  }
  return undefined;
}
