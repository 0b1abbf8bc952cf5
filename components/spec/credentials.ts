import { dotted, type Problem } from "./problems";
import { isMap, isPending } from "./values";
import { didYouMean } from "./wording";

/** Text, or the promise of it. */
export type Credential = string | Promise<string>;

export function howToSet(path: string, key: string): string {
  return `set it with \`pulumi config set --secret --path ${path}.${key}\``;
}

/** One slip of a colon turns a credential into a key, so only a key that looks like one is ever printed. */
export function isPrintableKey(key: string, value: unknown): boolean {
  return value !== null && /^[A-Za-z][\w-]{0,62}$/.test(key);
}

/** One shoot's credentials. No schema validates them, since a schema's messages quote the value. */
export function validateCredentials(path: string, input: unknown) {
  const value: Record<string, Credential> = {};
  const problems: Problem[] = [];
  if (!isMap(input ?? {}))
    problems.push({
      path,
      message: `is not a map; set each key with \`pulumi config set --secret --path ${path}.KEY\``,
    });
  for (const [key, given] of Object.entries(isMap(input) ? input : {})) {
    if (given === undefined) continue;
    if (!isPrintableKey(key, given)) {
      const message =
        "has an entry with no value or no plain name; write each as `name: value`, with a space after the colon";
      problems.push({ path, message });
    } else if (isPending(given) || (typeof given === "string" && given.trim() !== "")) {
      value[key] = given as Credential;
    } else {
      const fault = typeof given === "string" ? "is empty" : "is not text";
      problems.push({ path: dotted(path, key), message: `${fault}; ${howToSet(path, key)}` });
    }
  }
  return { value, problems, invalid: problems.map((problem) => problem.path) };
}

/** The stack's `credentials` block, apart from what is inside each shoot's entry. */
export function* strayCredentials(input: unknown, shoots: readonly string[]): Generator<Problem> {
  const [path, layout] = ["credentials", "give each shoot's name, and under it the shoot's keys"];
  if (!isMap(input)) return yield { path, message: `is not a map; ${layout}` };
  for (const [name, value] of Object.entries(input)) {
    if (value === undefined || shoots.includes(name)) continue;
    const remedy = didYouMean(name, shoots, "remove it, or name one of the stack's shoots");
    yield isPrintableKey(name, value)
      ? { path: dotted(path, name), message: `there is no shoot of this name; ${remedy}` }
      : { path, message: `has an entry that is not a shoot's; ${layout}` };
  }
}
