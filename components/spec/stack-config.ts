import { STACK_KEYS, type StackConfig } from "./parse";
import { nearest } from "./wording";

const PROJECT = "seedbed";

/**
 * Picks Seedbed's settings from all of a stack's config, given by full key. Keys that are probably meant for Seedbed
 * are kept under their wrong names, so that `parseStack` refuses them. A block may be JSON text, as Pulumi passes it.
 */
export function stackConfigOf(all: Readonly<Record<string, unknown>>): StackConfig {
  const entries = Object.entries(all).flatMap(([key, value]): [string, unknown][] => {
    const [, namespace = PROJECT, name = ""] = /^(?:([^:]*):(?:config:)?)?(.*)$/s.exec(key) ?? [];
    if (namespace === PROJECT) return [[name, typeof value === "string" ? fromJSON(value) : value]];
    return STACK_KEYS.includes(name) || nearest(namespace, [PROJECT]) ? [[key, null]] : [];
  });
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
