/** What two versions of an object tell of the write between them. */
import { createHash } from "node:crypto";
import type { AnyObject } from "../../components/runtime/discovery";
import { type ObjectChange, UNFINISHED } from "./order";

/** Holds the whole object once more, a Secret's values too. */
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
/** A field manager's time is cut to the second. */
const SAME_WRITE_MS = 2000;

/** Enough of a version to compare the next one with. */
export interface Seen {
  readonly uid?: string;
  readonly digest: string;
  readonly isDeleted: boolean;
  readonly writes: readonly { readonly manager?: string; readonly time: number }[];
}

/** Without its status, and all that the API server changes with every write. */
export function essenceOf({ status: _, metadata, ...rest }: AnyObject): AnyObject {
  const { managedFields, resourceVersion, generation, annotations: all = {}, ...kept } = metadata;
  const annotations = Object.entries(all).filter(([name]) => name !== LAST_APPLIED && name !== UNFINISHED);
  return {
    ...rest,
    metadata: { ...kept, ...(annotations.length > 0 && { annotations: Object.fromEntries(annotations) }) },
  };
}

export function seen(object: AnyObject): Seen {
  const { uid, deletionTimestamp, managedFields = [] } = object.metadata;
  // Controllers note their progress in annotations as they write the status.
  const essence = essenceOf(object);
  const annotations = Object.entries(essence.metadata.annotations ?? {}).filter(([name]) => !isStatus(object, name));
  const content = JSON.stringify({ ...essence, metadata: { ...essence.metadata, annotations } });
  return {
    uid,
    digest: createHash("sha256").update(content).digest("base64"),
    isDeleted: Boolean(deletionTimestamp),
    writes: managedFields
      .filter(({ subresource }) => subresource !== "status")
      .map(({ manager, time }) => ({ manager, time: Date.parse(String(time)) })),
  };
}

function isStatus({ metadata: { managedFields = [] } }: AnyObject, annotation: string): boolean {
  type Fields = { "f:metadata"?: { "f:annotations"?: object } } | undefined;
  return managedFields.some(
    ({ subresource, fieldsV1 }) =>
      subresource === "status" && `f:${annotation}` in ((fieldsV1 as Fields)?.["f:metadata"]?.["f:annotations"] ?? {}),
  );
}

/** An object counts as deleted from the write that asks for that, though finalizers may keep it for long. */
export function actionsBetween(old: Seen | undefined, next: Seen | undefined): ObjectChange["action"][] {
  const [was, is] = [old, next].map((version) => version && !version.isDeleted);
  if (was && is && old?.uid === next?.uid) return old?.digest === next?.digest ? [] : ["changed"];
  return [...(was ? ["deleted" as const] : []), ...(is ? ["created" as const] : [])];
}

/** `after` is a time before the write. */
export function managerOf(old: Seen | undefined, next: Seen, after: number): string | undefined {
  const isKnown = ({ manager, time }: Seen["writes"][number]) =>
    old?.writes.some((write) => write.manager === manager && write.time === time);
  const newestFirst = next.writes.toSorted((a, b) => b.time - a.time);
  // A client may put older entries back, as `seedbed undelete` does.
  const fresh = newestFirst.find((write) => !isKnown(write) && !old?.writes.some(({ time }) => time > write.time));
  // One manager's second write within a second leaves its entry as it was.
  const recent = newestFirst.filter(({ time }) => time > after - SAME_WRITE_MS);
  return (fresh ?? (recent.length === 1 ? recent[0] : undefined))?.manager;
}

/** Hides a Secret's values and annotations behind numbers, which still show which of them changed, or changed back. */
export function masker(): (object: AnyObject) => AnyObject {
  const values = new Map<string, unknown[]>();
  const mask = (field: string, entries: unknown) =>
    Object.fromEntries(
      Object.entries(entries as object).map(([key, value]) => {
        const known = values.get(`${field} ${key}`) ?? [];
        if (!known.includes(value)) values.set(`${field} ${key}`, [...known, value]);
        return [key, `(hidden value ${(known.indexOf(value) + 1 || known.length + 1).toString()})`];
      }),
    );
  return (object) => {
    if (object.kind !== "Secret" || object.apiVersion !== "v1") return object;
    const { data, metadata } = object;
    const annotations = metadata.annotations && { annotations: mask("annotations", metadata.annotations) };
    return { ...object, metadata: { ...metadata, ...annotations }, ...(data ? { data: mask("data", data) } : {}) };
  };
}
