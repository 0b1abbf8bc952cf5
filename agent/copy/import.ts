/** Makes a shoot's data of a kubeadm cluster's snapshot. */
import { secretbox } from "@noble/ciphers/salsa.js";
import { createDecipheriv } from "node:crypto";
import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { decode, encode, type Etcd, under } from "../etcd";
import { encrypt, type EncryptionKey, OBJECTS, SECRETS } from "../keys";
import { withPrivateEtcd } from "../private-etcd";
import { run } from "../programs";
import { clearAlarms, type RestoreOrder, unpack } from "../restore";

/** A key of the cluster's EncryptionConfiguration. */
export interface OldKey extends EncryptionKey {
  readonly provider: "aescbc" | "aesgcm" | "secretbox";
}

export interface Conversion {
  readonly oldKeys: readonly OldKey[];
  readonly key: EncryptionKey;
}

export interface Import extends Conversion, Pick<RestoreOrder, "member"> {
  readonly task: "import";
  readonly tokenHash: string;
  /** Where the first member's volume is mounted. */
  readonly volume: string;
}

export interface Imported {
  /** The snapshot's. */
  readonly revision: number;
  readonly objects: number;
}

const GCM = { nonce: 12, tag: 16 };
const [CBC_IV, SECRETBOX_NONCE] = [16, 24];

function open({ provider, secret }: OldKey, sealed: Buffer, path: Buffer): Uint8Array {
  const key = decode(secret);
  if (provider === "secretbox")
    return secretbox(key, sealed.subarray(0, SECRETBOX_NONCE)).open(sealed.subarray(SECRETBOX_NONCE));
  if (provider === "aescbc") {
    const decipher = createDecipheriv(`aes-${key.length * 8}-cbc`, key, sealed.subarray(0, CBC_IV));
    return Buffer.concat([decipher.update(sealed.subarray(CBC_IV)), decipher.final()]);
  }
  const decipher = createDecipheriv(`aes-${key.length * 8}-gcm` as "aes-256-gcm", key, sealed.subarray(0, GCM.nonce));
  decipher.setAAD(path).setAuthTag(sealed.subarray(-GCM.tag));
  return Buffer.concat([decipher.update(sealed.subarray(GCM.nonce, -GCM.tag)), decipher.final()]);
}

/** Undefined for a value that is not encrypted. */
export function decryptOld(path: Buffer, value: Buffer, oldKeys: readonly OldKey[]): Uint8Array | undefined {
  const start = value.subarray(0, 400).toString("latin1");
  if (!start.startsWith("k8s:enc:")) return undefined;
  for (const key of oldKeys) {
    const prefix = `k8s:enc:${key.provider}:v1:${key.name}:`;
    try {
      if (start.startsWith(prefix)) return open(key, value.subarray(prefix.length), path);
    } catch {
      // Another resource may have another key of the same name.
    }
  }
  throw new Error(
    `${String(path)} cannot be decrypted with the keys of the imported encryption config; import the folder of this very cluster`,
  );
}

/** Leaves every Secret, and all that was encrypted, under the shoot's own key. So its API server needs none of the old ones. */
export async function convert(etcd: Etcd, { oldKeys, key }: Conversion): Promise<number> {
  await clearAlarms(etcd);
  await etcd.call("kv/deleterange", under(`${OBJECTS}masterleases/`));
  let objects = 0;
  for await (const stored of etcd.scan(OBJECTS)) {
    const [path, value] = [decode(stored.key), decode(stored.value)];
    const content = decryptOld(path, value, oldKeys) ?? (String(path).startsWith(SECRETS) ? value : undefined);
    if (content)
      await etcd.call("kv/put", { key: stored.key, value: encode(encrypt(content, key)), ignore_lease: true });
    objects++;
  }
  if (objects === 0) throw new Error(`the snapshot has nothing below ${OBJECTS}; take it of the cluster's own etcd`);
  // Or a Secret that was stored in clear would live on in etcd's history.
  const { header } = await etcd.call<{ header: { revision: string } }>("kv/range", { key: encode("any") });
  await etcd.call("kv/compaction", { revision: header.revision, physical: true }).catch(() => undefined);
  await etcd.call("maintenance/defragment", {}).catch(() => undefined);
  return objects;
}

/** No etcd has run on the volume yet, so what is there is an earlier try's. */
export async function importSnapshot(order: Import, snapshot: string): Promise<Imported> {
  const [folder, data] = [join(order.volume, "unpacking"), join(order.volume, "data")];
  for (const old of [folder, data]) await rm(old, { recursive: true, force: true });
  const revision = await unpack(snapshot, { folder, member: order.member });
  const objects = await withPrivateEtcd(folder, (etcd) => convert(etcd, order));
  await rename(folder, data);
  await run("sync", []);
  return { revision, objects };
}
