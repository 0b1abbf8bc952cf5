/** What a cloud allows in the tags or labels of a machine. With any other, it makes no machine. */
export interface TagRules {
  readonly name: RegExp;
  readonly value?: RegExp;
  /** The rules in words, after "use". */
  readonly advice: string;
}

/** `tags` is a map, or a list of names. */
export function badTag(tags: Readonly<Record<string, string>> | readonly string[] = {}, rules: TagRules) {
  const entries = Array.isArray(tags) ? tags.map((name: string) => [name, ""] as const) : Object.entries(tags);
  const [name] = entries.find(([key, value]) => !rules.name.test(key) || rules.value?.test(value) === false) ?? [];
  return name !== undefined && `the cloud refuses ${JSON.stringify(name.slice(0, 80))}; use ${rules.advice}`;
}
