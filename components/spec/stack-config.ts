import type { StackConfig } from "./parse";
import { dotted, SpecError } from "./problems";
import { nearest } from "./wording";

const PROJECT = "seedbed";

/** Others may have keys of the other names, as several providers have `credentials`. */
const OURS_ALONE = ["seed", "shoots", "shootDefaults"];

/** Seedbed's name for a full key, the key itself if it is probably meant for Seedbed, or else undefined. */
export function settingNameOf(key: string): string | undefined {
  const [, namespace = PROJECT, name = ""] = /^(?:([^:]*):(?:config:)?)?(.*)$/s.exec(key) ?? [];
  if (namespace === PROJECT) return name;
  return OURS_ALONE.includes(name) || nearest(namespace, [PROJECT]) ? key : undefined;
}

/**
 * Picks Seedbed's settings from all of a stack's config, given by full key. Keys that are probably meant for Seedbed
 * are kept under their wrong names, so that `parseStack` refuses them. A block may be JSON text, as Pulumi passes it.
 * Throws a SpecError.
 */
export function stackConfigOf(all: Readonly<Record<string, unknown>>): StackConfig {
  const entries = Object.entries(all).flatMap(([key, value]): [string, unknown][] => {
    const name = settingNameOf(key);
    if (name === undefined) return [];
    if (name.includes(":")) return [[name, null]];
    return [[name, typeof value === "string" ? fromJSON(value) : value]];
  });
  const [twice] = entries.find(([name], index) => entries.findIndex(([other]) => other === name) < index) ?? [];
  if (twice !== undefined) {
    const message = `is given twice, with and without ${PROJECT}:, and Pulumi would keep only one; merge the two`;
    throw new SpecError([{ path: dotted("", twice), message }]);
  }
  return Object.fromEntries(entries);
}

/** Text that is not JSON is left for the schema to refuse: the parser's message would quote it, credentials included. */
function fromJSON(text: string): unknown {
  try {
    return text === "" ? undefined : JSON.parse(text);
  } catch {
    return text;
  }
}
