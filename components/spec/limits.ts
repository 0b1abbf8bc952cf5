import { dotted, type Problem } from "./problems";
import { isMap } from "./values";

export const LIMITS = {
  shoots: 200,
  /** Maps and lists inside one another. */
  depth: 40,
  /** In one map or list. */
  entries: 2000,
  /** Values in all, with every alias expanded. */
  values: 200_000,
  /** Of text in all, likewise. */
  characters: 16 * 1024 * 1024,
  /** Of a stack file and its profiles together. */
  fileBytes: 1024 * 1024,
  profiles: 100,
  /** Of the files that one entry of `manifests` names. */
  manifestBytes: 8 * 1024 * 1024,
} as const;

/** Above this, a first `up` on a file backend spends more time writing the state than deploying. */
export const SHOOTS_PER_FILE_STATE = 3;

/** What no schema should be shown: it would take too long, never end, or drop a key without a word. The inputs count together. */
export function structureProblem(root: string, ...inputs: unknown[]): Problem | undefined {
  let [values, characters] = [0, 0];
  const visit = (value: unknown, keys: readonly string[]): Problem | undefined => {
    const at = (shown: number, message: string) => ({ path: dotted(root, ...keys.slice(0, shown)), message });
    if (++values > LIMITS.values) return at(1, `holds more than ${LIMITS.values} values; split the stack`);
    characters += (keys.at(-1)?.length ?? 0) + (typeof value === "string" ? value.length : 0);
    if (characters > LIMITS.characters)
      return at(
        1,
        `holds more than ${LIMITS.characters / 2 ** 20} MiB of text, with each alias expanded; split the stack`,
      );
    if (keys.length > LIMITS.depth)
      return at(4, `is nested more than ${LIMITS.depth} levels deep, or contains itself; flatten it`);
    if (keys.at(-1) === "__proto__") return at(keys.length, "cannot be a key; rename it");
    if (!isMap(value) && !Array.isArray(value)) return undefined;
    const entries = Object.entries(value);
    if (entries.length > LIMITS.entries)
      return at(keys.length, `has ${entries.length} entries, and ${LIMITS.entries} are allowed; remove some`);
    for (const [key, inner] of entries) {
      const problem = visit(inner, [...keys, key]);
      if (problem) return problem;
    }
    return undefined;
  };
  return inputs.reduce<Problem | undefined>((found, input) => found ?? visit(input, []), undefined);
}
