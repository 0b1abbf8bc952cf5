import { STACK_KEYS, type StackConfig } from "./parse";
import { dotted, SpecError } from "./problems";
import { nearest } from "./wording";

const PROJECT = "seedbed";

/**
 * Picks Seedbed's settings from all of a stack's config, given by full key. Keys that are probably meant for Seedbed
 * are kept under their wrong names, so that `parseStack` refuses them. A block may be JSON text, as Pulumi passes it.
 * Throws a SpecError.
 */
export function stackConfigOf(all: Readonly<Record<string, unknown>>): StackConfig {
  const entries = Object.entries(all).flatMap(([key, value]): [string, unknown][] => {
    const [, namespace = PROJECT, name = ""] = /^(?:([^:]*):(?:config:)?)?(.*)$/s.exec(key) ?? [];
    if (namespace === PROJECT) return [[name, typeof value === "string" ? fromJSON(value) : value]];
    // Several providers have a key `credentials` of their own.
    const isOurs = (STACK_KEYS.includes(name) && name !== "credentials") || nearest(namespace, [PROJECT]);
    return isOurs ? [[key, null]] : [];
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
