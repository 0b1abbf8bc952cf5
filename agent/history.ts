/** A history is one unbroken life of a database: an empty etcd, a restored one and another shoot's each have their own. */
import { createHash, randomBytes } from "node:crypto";
import { decode, encode, type Etcd, type Range } from "./etcd";

const MARKER = "/seedbed/history";

export interface Head {
  readonly history: string;
  readonly revision: number;
}

const newMarker = () => randomBytes(32).toString("hex");
/** A full etcd cannot store a marker. It is still backed up, under a history that lets retention delete nothing. */
const UNSTORED_MARKER = newMarker();

/** The history's name is in the bucket, so its formula cannot change. */
export async function headOf(etcd: Etcd): Promise<Head> {
  const key = encode(MARKER);
  const read = () => etcd.call<Range>("kv/range", { key });
  let { header, kvs } = await read();
  if (!kvs) {
    const unlessThere = [{ key, target: "VERSION", version: 0 }];
    await etcd
      .call("kv/txn", { compare: unlessThere, success: [{ request_put: { key, value: encode(newMarker()) } }] })
      .catch(() => undefined);
    ({ header, kvs } = await read());
  }
  const marker = kvs ? String(decode(kvs[0]?.value)) : UNSTORED_MARKER;
  const history = createHash("sha256").update(`${header.cluster_id} ${marker}\n`).digest("hex").slice(0, 12);
  return { history, revision: Number(header.revision) };
}

export function beginHistory(etcd: Etcd): Promise<void> {
  return etcd.put(MARKER, newMarker());
}
