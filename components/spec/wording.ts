import { distance } from "fastest-levenshtein";
import { isPending } from "./values";

const LONGEST_VALUE = 80;
const LONGEST_LIST = 12;

/** What comes along when text is pasted from a web page or a chat. */
export const INVISIBLE = /[\u00a0\u2007\u200b\u202f\u2060\ufeff]/;

/** A value as a message may quote it: on one line, cut short, and without a URL's password. */
export function show(value: unknown): string {
  if (isPending(value)) return "an Output";
  if (Array.isArray(value)) return "a list";
  if (typeof value === "object" && value !== null) return "a map";
  if (typeof value !== "string") return typeof value === "function" ? "a function" : String(value);
  // Text of several lines is a pasted file, as often as not a key or a kubeconfig.
  if (value.trim().includes("\n")) return "a text of several lines";
  const masked = value.replace(/^((?:[^/]*\/\/)?[^:/@]*):(?!\/\/).*@(?!sha256:)/s, "$1:***@");
  const shown = JSON.stringify(masked.length > LONGEST_VALUE ? `${masked.slice(0, LONGEST_VALUE)}…` : masked);
  return INVISIBLE.test(value) ? `${shown}, which holds a no-break space or an invisible character,` : shown;
}

/** The warning for a number such as 1.30, whose last zero is lost. `source` is how the file has it. */
export function shortenedNumber(value: unknown, source = ""): string | undefined {
  return typeof value === "number" && /^[1-9]\d*\.\d+0$/.test(source)
    ? `YAML reads ${source} as ${value}; put it in quotes if it is a version`
    : undefined;
}

const fold = (text: string) =>
  text
    .slice(0, 100)
    .toLowerCase()
    .replace(/[-_\s]/g, "");

/** The known word that `word` is most likely a slip for, if any is close. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  const typed = fold(word);
  const mostEdits = Math.max(typed.length > 3 ? 2 : 1, Math.floor(typed.length / 3));
  const edits = (candidate: string) => distance(typed, fold(candidate));
  const isPart = (folded: string) =>
    Math.min(typed.length, folded.length) >= 4 && (folded.includes(typed) || typed.includes(folded));
  const close = known.filter((candidate) => isPart(fold(candidate)) || edits(candidate) <= mostEdits);
  return close.sort((a, b) => edits(a) - edits(b))[0];
}

/** The remedy for a word that is not among the known ones. `otherwise` is for a list too long to print. */
export function didYouMean(
  word: string,
  known: readonly string[],
  otherwise = "see docs/config.md for the known ones",
): string {
  const close = nearest(word, known);
  if (close) return `did you mean ${close}?`;
  if (known.length === 0) return "remove it";
  return known.length <= LONGEST_LIST ? `use ${known.length > 1 ? "one of " : ""}${known.join(", ")}` : otherwise;
}
