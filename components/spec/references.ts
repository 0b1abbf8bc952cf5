/** `{fromCredentials: KEY}` stands for a value of the shoot's credentials, which then stays secret. */
import { z } from "zod";
import { isMap, mapValues } from "./values";

export const reference = z.strictObject({
  fromCredentials: z.string().describe("The key of the shoot's credentials that holds the value."),
});

export type Reference = z.output<typeof reference>;

export function isReference(value: unknown): value is Reference {
  return isMap(value) && Object.keys(value).length === 1 && typeof value.fromCredentials === "string";
}

/** Each value at or below `value`, with the keys that lead to it. */
export function* descend(value: unknown, keys: readonly string[] = []): Generator<[readonly string[], unknown]> {
  yield [keys, value];
  if (!isMap(value) && !Array.isArray(value)) return;
  for (const [key, inner] of Object.entries(value)) yield* descend(inner, [...keys, key]);
}

/** The keys of the credentials that `value` refers to. */
export function referencesIn(value: unknown): string[] {
  return [...descend(value)].flatMap(([, inner]) => (isReference(inner) ? inner.fromCredentials : []));
}

export function resolveReferences(value: unknown, resolve: (key: string) => unknown): unknown {
  if (isReference(value)) return resolve(value.fromCredentials);
  if (Array.isArray(value)) return value.map((inner) => resolveReferences(inner, resolve));
  return isMap(value) ? mapValues(value, (inner) => resolveReferences(inner, resolve)) : value;
}

/** The key is never quoted: it is where a password gets written by mistake. */
export const NO_SUCH_CREDENTIAL = "names no key of this shoot's credentials; put the secret there, and its key here";

/** The places below `value`, dotted, whose reference leads nowhere. */
export function danglingReferences(value: unknown, credentials: object): string[] {
  return [...descend(value)].flatMap(([keys, inner]) =>
    isReference(inner) && !Object.hasOwn(credentials, inner.fromCredentials) ? keys.join(".") : [],
  );
}
