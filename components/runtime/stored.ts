/** Resources as a stack's state holds them. */
import { STASH } from "../kubernetes/effects";

export interface StoredResource {
  readonly urn: string;
  readonly inputs?: Readonly<Record<string, unknown>>;
  readonly outputs?: Readonly<Record<string, unknown>>;
  readonly retainOnDelete?: boolean;
  readonly protect?: boolean;
}

/** A URN's parts. `types` are those of its ancestors, and last its own. */
export function partsOf(urn: string): { types: string[]; type: string; name: string } {
  const [, , path = "", ...name] = urn.split("::");
  const types = path.split("$");
  return { types, type: types.at(-1) ?? "", name: name.join("::") };
}

export const nameOf = ({ urn }: { readonly urn: string }) => partsOf(urn).name;

export function shootOf(urn: string): string | undefined {
  const { types, name } = partsOf(urn);
  return types.includes("seedbed:index:Shoot") ? name.split("/")[0] : undefined;
}

/** With their secrets in clear. Undefined if there is no such resource. */
export function outputsIn<T>(resources: readonly StoredResource[], type: string, name: string): T | undefined {
  const found = resources.find(({ urn }) => urn.endsWith(`${type}::${name}`));
  return found && (reveal(found.outputs ?? {}) as T);
}

/** What a Stash was last given. */
export function stashIn<T>(resources: readonly StoredResource[], name: string): T | undefined {
  return outputsIn<{ input: T }>(resources, STASH, name)?.input;
}

/** The key and value by which Pulumi marks a secret. */
const [SIGNATURE, SECRET] = ["4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"];

/** Pulumi encrypts it when it imports the state. */
export function conceal(value: unknown): object {
  return { [SIGNATURE]: SECRET, plaintext: JSON.stringify(value) };
}

/** A secret has a `value` as the engine sends it, and a `plaintext` as the CLI exports it. */
export function reveal(stored: unknown): unknown {
  if (Array.isArray(stored)) return stored.map(reveal);
  if (typeof stored !== "object" || stored === null) return stored;
  if ((stored as Record<string, unknown>)[SIGNATURE] !== SECRET)
    return Object.fromEntries(Object.entries(stored).map(([key, value]) => [key, reveal(value)]));
  const { value, plaintext } = stored as { value?: unknown; plaintext?: string };
  return reveal(plaintext ? JSON.parse(plaintext) : value);
}
