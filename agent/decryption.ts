/** One value that cannot be decrypted keeps an API server from starting, so a restore opens every one. */
import { decode, encode, type Etcd, type KeyValue } from "./etcd";
import { decrypt, encrypt, type EncryptionKey, keyNameOf, OBJECTS, SECRETS } from "./keys";

/** No API server reads this folder, and it keeps the bytes for whoever wants to repair them. */
const SET_ASIDE = "/seedbed/damaged";

export interface Opened {
  readonly decrypted: number;
  /** The etcd keys of the values that were set aside. */
  readonly damaged: readonly string[];
}

/** Either half of the prefix tells, as the other may be what is damaged. A Secret in clear is not served either. */
function mustDecrypt({ key, value = "" }: KeyValue): boolean {
  const start = decode(value.slice(0, 64)).toString("latin1");
  return String(decode(key)).startsWith(SECRETS) || /^k8s:enc:|^.{8}secretbox:v1:/s.test(start);
}

/**
 * Leaves all that is encrypted under the first key, so that no API server has to trust a retired key again, and a
 * rotation that is under way need not start over. A damaged value costs its own object, and nothing else.
 */
export async function openAll(etcd: Etcd, keys: readonly [EncryptionKey, ...EncryptionKey[]]): Promise<Opened> {
  const [active] = keys;
  const damaged: string[] = [];
  const unknownKeys = new Set<string>();
  let decrypted = 0;
  for await (const stored of etcd.scan(OBJECTS)) {
    if (!mustDecrypt(stored)) continue;
    const [path, keyName] = [String(decode(stored.key)), keyNameOf(stored)];
    const content = tryDecrypt(stored, keys);
    if (content) {
      decrypted++;
      if (keyName !== active.name)
        await etcd.call("kv/put", { key: stored.key, value: encode(encrypt(content, active)), ignore_lease: true });
      continue;
    }
    if (keyName && !keys.some(({ name }) => name === keyName)) {
      // Damage may change a key's name once. A name that recurs is that of a real key, whose objects are all whole.
      if (unknownKeys.has(keyName))
        throw new Error(`${path} and more need encryption key ${keyName}, which this state does not have`);
      unknownKeys.add(keyName);
    }
    await etcd.call("kv/put", { key: encode(SET_ASIDE + path), value: stored.value });
    await etcd.call("kv/deleterange", { key: stored.key });
    damaged.push(path);
  }
  return { decrypted, damaged };
}

function tryDecrypt(stored: KeyValue, keys: readonly EncryptionKey[]): Uint8Array | undefined {
  try {
    return decrypt(stored, keys);
  } catch {
    return undefined;
  }
}

const NAMES_SHOWN = 10;

export function describeDamage(damaged: readonly string[]): string {
  const names = damaged.slice(0, NAMES_SHOWN).map((path) => path.slice(OBJECTS.length));
  const more = damaged.length > NAMES_SHOWN ? ` and ${damaged.length - NAMES_SHOWN} more` : "";
  return `${names.join(", ")}${more} cannot be decrypted, so a restore leaves that out; an older snapshot may have it whole`;
}
