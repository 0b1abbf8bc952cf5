import { dotted, type Problem } from "./problems";
import { isMap, isPending } from "./values";
import { didYouMean } from "./wording";

/** Text, or the promise of it. */
export type Credential = string | Promise<string>;

interface Judged<T> {
  readonly value: T;
  readonly problems: readonly Problem[];
  readonly invalid: readonly string[];
}

/** One slip of a colon turns a credential into a key, so only a key that looks like one is ever printed. */
export function isPrintableKey(key: string, value: unknown): boolean {
  return value !== null && /^[A-Za-z][\w-]{0,62}$/.test(key);
}

/** One shoot's credentials. No schema judges them, since a schema's messages quote the value. */
export function judgeCredentials(path: string, input: unknown): Judged<Record<string, Credential>> {
  if (!isMap(input ?? {})) {
    return {
      value: {},
      invalid: [path],
      problems: [
        { path, message: `is not a map; set each key with \`pulumi config set --secret --path ${path}.KEY\`` },
      ],
    };
  }
  const entries = Object.entries(input ?? {}).filter(([, value]) => value !== undefined);
  const isSound = ([key, value]: [string, unknown]) =>
    isPrintableKey(key, value) && (isPending(value) || (typeof value === "string" && value.trim() !== ""));
  const problems = entries
    .filter((entry) => !isSound(entry))
    .map(([key, value]) => {
      if (!isPrintableKey(key, value)) {
        return {
          path,
          message:
            "has an entry with no value or no plain name; write each as `name: value`, with a space after the colon",
        };
      }
      const fault = typeof value === "string" ? "is empty" : "is not text";
      return {
        path: dotted(path, key),
        message: `${fault}; set it with \`pulumi config set --secret --path ${path}.${key}\``,
      };
    });
  return {
    value: Object.fromEntries(entries.filter(isSound)) as Record<string, Credential>,
    problems,
    invalid: problems.map((problem) => problem.path),
  };
}

/** The stack's `credentials` block, apart from what is inside each shoot's entry. */
export function strayCredentials(input: unknown, shoots: readonly string[]): Problem[] {
  if (!isMap(input))
    return [{ path: "credentials", message: "is not a map; give each shoot's name, and under it the shoot's keys" }];
  return Object.entries(input)
    .filter(([name, value]) => value !== undefined && !shoots.includes(name))
    .map(([name, value]) => {
      if (!isPrintableKey(name, value)) {
        return {
          path: "credentials",
          message: "has an entry that is not a shoot's; give each shoot's name, and under it the shoot's keys",
        };
      }
      return {
        path: dotted("credentials", name),
        message: `there is no shoot of this name; ${didYouMean(name, shoots, "remove it, or name one of the stack's shoots")}`,
      };
    });
}
