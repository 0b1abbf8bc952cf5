import type { z } from "zod";
import { isPending } from "./values";
import { didYouMean, nearest, show } from "./wording";

type Issue = z.core.$ZodIssue;
export type Path = readonly PropertyKey[];

/** One thing that a schema refused, in our words. */
export interface Refusal {
  readonly path: Path;
  readonly message: string;
  /** For an unknown key, the known one that it is probably a slip for. */
  readonly meant?: string;
  /** For a key with nothing after it where a map or list belongs: what it stands for. */
  readonly empty?: object;
}

const TYPES: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a map",
  record: "a map",
};
const UNITS: Readonly<Record<string, string>> = { string: "characters", array: "entries" };

/** Marks an issue whose schema has no message of its own. */
const OURS = "\0";

type KeyedSchema = z.ZodObject | z.ZodRecord<z.ZodEnum>;

const keysOf = (schema: KeyedSchema) =>
  "shape" in schema ? Object.keys(schema.shape) : schema.keyType.options.map(String);

export function refusalsOf<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
): { value: z.output<Schema> } | { refusals: Refusal[] } {
  // Only while an issue is being made does it know its schema, and so the keys that would have been right.
  const knownKeys = new Map<readonly string[], string[]>();
  const result = schema.safeParse(input, {
    reportInput: true,
    error(issue) {
      if (issue.code === "unrecognized_keys") knownKeys.set(issue.keys, keysOf(issue.inst as KeyedSchema));
      const meaning =
        issue.code === "invalid_type" && issue.input === undefined
          ? (issue.inst as z.ZodType | undefined)?.description
          : undefined;
      return meaning ? `is missing; set it. ${meaning}` : OURS;
    },
  });
  return result.success
    ? { value: result.data }
    : { refusals: result.error.issues.flatMap((issue) => explain(issue, [], knownKeys)) };
}

function explain(issue: Issue, parent: Path, knownKeys: ReadonlyMap<readonly string[], string[]>): Refusal[] {
  const path = [...parent, ...issue.path];
  const inner = (issues: readonly Issue[]) => issues.flatMap((cause) => explain(cause, path, knownKeys));
  if (issue.code === "unrecognized_keys") {
    const known = knownKeys.get(issue.keys) ?? [];
    return issue.keys.map((key) => ({
      path: [...path, key],
      message: issue.message === OURS ? `is not a known key; ${didYouMean(key, known)}` : issue.message,
      meant: nearest(key, known),
    }));
  }
  if (issue.message !== OURS) return [{ path, message: issue.message }];
  if (issue.code === "invalid_key" || issue.code === "invalid_element") return inner(issue.issues);
  if (issue.code === "invalid_union") {
    const atRoot = (code: string) => (issues: Issue[]) =>
      issues.some((cause) => cause.code === code && cause.path.length === 0);
    const candidates = issue.errors.filter((issues) => !atRoot("invalid_type")(issues));
    // Of several kinds of map, the one that is meant has the fewest faults among those that know all its keys.
    const [fitting = candidates[0]] = candidates
      .filter((issues) => !atRoot("unrecognized_keys")(issues))
      .sort((a, b) => a.length - b.length);
    if (fitting) return inner(fitting);
  }
  const expected = issue.code === "invalid_type" && issue.input === null ? TYPES[issue.expected] : undefined;
  return [
    { path, message: wordsFor(issue), empty: expected === "a map" ? {} : expected === "a list" ? [] : undefined },
  ];
}

function wordsFor(issue: Issue): string {
  const value = show(issue.input);
  switch (issue.code) {
    case "invalid_type":
      return wrongType(issue.input, [issue.expected]);
    case "invalid_value":
      return notAmong(issue.input, issue.values);
    case "invalid_union": {
      const { discriminator, options = [] } = issue as { discriminator?: string; options?: unknown[] };
      if (discriminator) return notAmong((issue.input as Record<string, unknown>)[discriminator], options);
      return wrongType(
        issue.input,
        issue.errors.flat().flatMap((cause) => (cause.code === "invalid_type" ? [cause.expected] : [])),
      );
    }
    case "too_small":
      if (UNITS[issue.origin] && issue.minimum === 1) return "is empty; fill it in, or remove the key";
      if (UNITS[issue.origin]) return `${value} is too short; give at least ${issue.minimum} ${UNITS[issue.origin]}`;
      return `${value} is too small; use ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}`;
    case "too_big":
      if (UNITS[issue.origin]) return `${value} is too long; give at most ${issue.maximum} ${UNITS[issue.origin]}`;
      return `${value} is too large; use ${issue.inclusive ? "at most" : "less than"} ${issue.maximum}`;
    case "invalid_format":
      return `${value} has the wrong form; write ${issue.format === "regex" ? `text that matches ${issue.pattern}` : `a valid ${issue.format}`}`;
    default:
      return `${value} is not allowed here; see docs/config.md`;
  }
}

function wrongType(input: unknown, expected: readonly string[]): string {
  const wanted = [...new Set(expected.map((type) => TYPES[type] ?? type))].join(", or ");
  if (isPending(input)) return `an Output cannot be validated before resources exist; give ${wanted} as a plain value`;
  if (input === undefined) return `is missing; it takes ${wanted}`;
  if (input === null) return `is empty; give it ${wanted}, or remove the key`;
  // Text where a block belongs may be a credential that slipped in its indentation.
  if (typeof input === "string" && wanted === "a map") return "is text; write a map of keys and values";
  if (typeof input !== "object" && expected.includes("string")) return `${show(input)} is not text; put it in quotes`;
  if (typeof input === "string" && wanted === "a list") return `${show(input)} is not a list; put it in [brackets]`;
  const isQuoted =
    typeof input === "string" && (wanted === "true or false" ? /^(true|false)$/i : /^-?\d+(\.\d+)?$/).test(input);
  return `${show(input)} is not allowed here; write ${wanted}${isQuoted ? ", without quotes" : ""}`;
}

function notAmong(input: unknown, values: readonly unknown[]): string {
  const known = values.filter((value) => value !== undefined).map(String);
  const choices = known.length > 1 ? `one of ${known.join(", ")}` : known.join("");
  if (input === undefined || input === null) return `is missing; use ${choices}`;
  if (isPending(input)) return wrongType(input, ["string"]);
  const close = nearest(String(typeof input === "object" ? "" : input), known);
  return `${show(input)} is not known; ${close ? `did you mean ${close}?` : `use ${choices}`}`;
}
