import type { z } from "zod";
import { type Path, refusalsOf } from "./issues";
import { dotted, type Problem } from "./problems";
import { isMap } from "./values";

/** What can be read of a block that may hold mistakes, so that rules can still validate the rest of it. */
export interface Salvaged<T> {
  /** With defaults in the place of what was invalid. Undefined if nothing could be read. */
  readonly value: T | undefined;
  readonly problems: readonly Problem[];
  /** The paths at which `value` is not what the user meant. */
  readonly invalid: readonly string[];
}

/** Each round removes a level or uncovers a check, and no schema is this deep. */
const ROUNDS = 24;
const REMOVED = Symbol("removed");

/** `standIns` take the place of invalid top-level fields that have no default. */
export function salvage<Schema extends z.ZodType>(
  root: string,
  schema: Schema,
  input: unknown,
  standIns: Record<PropertyKey, unknown> = {},
): Salvaged<z.output<Schema>> {
  const problems: Problem[] = [];
  const invalid = new Set<string>();
  const spoiled = new Set<string>();
  const standInAt = ([key = "", ...below]: Path) =>
    below.length === 0 && Object.hasOwn(standIns, key) ? standIns[key] : undefined;
  let rest = input;
  for (let round = 0; round === 0 || (round < ROUNDS && rest !== undefined); round++) {
    const result = refusalsOf(schema, rest);
    if ("value" in result) return { value: result.value, problems, invalid: [...invalid] };
    const edits = new Edits();
    const empty = result.refusals.filter((refusal) => refusal.empty);
    for (const refusal of empty) edits.set(refusal.path, refusal.empty);

    const refusals = empty.length > 0 ? [] : result.refusals;
    const found = refusals.map(({ path, message }) => ({ path: dotted(root, ...path), message }));
    // A later round also finds what the removals caused, such as a required key that is now missing.
    for (const problem of found) if (!invalid.has(problem.path) && !spoiled.has(problem.path)) problems.push(problem);
    for (const refusal of refusals) {
      const path = standInAt(refusal.path) !== undefined ? refusal.path : removable(rest, refusal.path);
      edits.set(path, standInAt(path) ?? REMOVED);
      invalid.add(dotted(root, ...path));
      if (refusal.meant) invalid.add(dotted(root, ...path.slice(0, -1), refusal.meant));
      path.forEach((_, length) => spoiled.add(dotted(root, ...path.slice(0, length))));
    }
    rest = edits.applyTo(rest);
  }
  return { value: undefined, problems, invalid: [root] };
}

/** A list goes as a whole, or its indices would shift; a missing key takes the block that needs it along. */
function removable(input: unknown, path: Path): Path {
  let value = input;
  for (const [depth, key] of path.entries()) {
    if (!isMap(value) || value[key as string] === undefined) return path.slice(0, depth);
    value = value[key as string];
  }
  return path;
}

/** Replacements by path, applied to a copy in one pass. */
class Edits {
  private readonly children = new Map<PropertyKey, Edits>();
  private replacement: unknown;

  set([key, ...rest]: Path, replacement: unknown): void {
    if (key === undefined) return void (this.replacement = replacement);
    const child = this.children.get(key) ?? new Edits();
    this.children.set(key, child);
    child.set(rest, replacement);
  }

  applyTo(value: unknown): unknown {
    if (this.replacement !== undefined) return this.replacement === REMOVED ? undefined : this.replacement;
    const copy = (Array.isArray(value) ? [...value] : { ...(value as object) }) as Record<PropertyKey, unknown>;
    for (const [key, child] of this.children) {
      copy[key] = child.applyTo(copy[key]);
      if (copy[key] === undefined) delete copy[key];
    }
    return copy;
  }
}
