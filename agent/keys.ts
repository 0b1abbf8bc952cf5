/** The keys that encrypt Secrets. Each one that a rotation retires stays in the bucket, sealed with its successor. */
import { secretbox } from "@noble/ciphers/salsa.js";
import { createHash, randomBytes } from "node:crypto";
import type { Bucket, ReadableBucket } from "./bucket";
import { decode, encode, type KeyValue } from "./etcd";
import { KEYS } from "./layout";

export interface EncryptionKey {
  /** `key<generation>` */
  readonly name: string;
  /** In base64. */
  readonly secret: string;
}

export const OBJECTS = "/registry/";
export const SECRETS = "/registry/secrets/";
const NONCE_BYTES = 24;

/** Stored in every manifest: a change to this format makes all snapshots unusable. A hash gives no random key away. */
export function fingerprintOf({ name, secret }: EncryptionKey): string {
  const hash = createHash("sha256").update(JSON.stringify(["snapshot", secret]));
  return `${name}:${hash.digest("hex").slice(0, 16)}`;
}

function seal({ secret }: EncryptionKey, content: Uint8Array): Buffer {
  const nonce = randomBytes(NONCE_BYTES);
  return Buffer.concat([nonce, secretbox(decode(secret), nonce).seal(content)]);
}

function open({ secret }: EncryptionKey, sealed: Buffer): Uint8Array {
  return secretbox(decode(secret), sealed.subarray(0, NONCE_BYTES)).open(sealed.subarray(NONCE_BYTES));
}

/** Of a key's name or fingerprint. */
export const generationOf = (key = "") => parseInt(key.slice("key".length), 10);

const labelOf = (key: EncryptionKey) => fingerprintOf(key).replace(":", "-");

/** In a rotation, which is when a shoot has two keys, stores the older one. */
export async function retireKey(bucket: Bucket, keys: readonly EncryptionKey[]): Promise<void> {
  const [older, newer] = keys.toSorted((a, b) => generationOf(a.name) - generationOf(b.name));
  if (!older || !newer) return;
  // Each phase comes here, and some buckets refuse to overwrite.
  if ((await retiredKeys(bucket, [newer])).some(({ secret }) => secret === older.secret)) return;
  await bucket.write(`${KEYS}/${labelOf(older)}.by.${labelOf(newer)}`, seal(newer, decode(older.secret)));
}

/** The keys that the shoot's own lead back to. */
export async function retiredKeys(bucket: ReadableBucket, own: readonly EncryptionKey[]): Promise<EncryptionKey[]> {
  const objects = own.length > 0 ? await bucket.list(KEYS) : [];
  const known = [...own];
  // The list grows while it is walked.
  for (const successor of known) {
    for (const { name: object } of objects.filter(({ name }) => name.endsWith(`.by.${labelOf(successor)}`))) {
      const [name = ""] = object.split("-");
      if (known.some((key) => key.name === name)) continue;
      const sealed = await bucket.read(`${KEYS}/${object}`);
      try {
        known.push({ name, secret: encode(open(successor, sealed)) });
      } catch {
        // Only the snapshots that need a damaged key are refused, and they name it.
      }
    }
  }
  return known.slice(own.length);
}

/** The API server writes this, and then the sealed object. */
const prefixOf = (name: string) => `k8s:enc:secretbox:v1:${name}:`;

export function keyNameOf({ value = "" }: KeyValue): string | undefined {
  return /^k8s:enc:secretbox:v1:(\w+):/.exec(String(decode(value.slice(0, 64))))?.[1];
}

export function decrypt(stored: KeyValue, keys: readonly EncryptionKey[]): Uint8Array {
  const key = keys.find(({ name }) => name === keyNameOf(stored));
  try {
    if (key) return open(key, decode(stored.value).subarray(prefixOf(key.name).length));
  } catch {
    // The same to the user as a key that is missing.
  }
  throw new Error(`${String(decode(stored.key))} cannot be decrypted with any key of the shoot`);
}

export function encrypt(content: Uint8Array, key: EncryptionKey): Buffer {
  return Buffer.concat([Buffer.from(prefixOf(key.name)), seal(key, content)]);
}
