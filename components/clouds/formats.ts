type Value = string | number | boolean | undefined;

const ESCAPES: Readonly<Record<string, string>> = { "\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t" };

export function quoted(value: string | number | boolean): string {
  return `"${String(value).replace(/[\\"\n\t]/g, (character) => ESCAPES[character] ?? character)}"`;
}

/** The dialect of Go's gcfg. A list repeats its key, and a key without a value is left out. */
export function ini(sections: Readonly<Record<string, Readonly<Record<string, Value | readonly Value[]>>>>): string {
  const lines = Object.entries(sections).flatMap(([section, entries]) => [
    `[${section}]`,
    ...Object.entries(entries).flatMap(([key, values]) =>
      [values].flat().flatMap((value) => (value === undefined ? [] : [`${key} = ${quoted(value)}`])),
    ),
  ]);
  return `${lines.join("\n")}\n`;
}

/** machine-controller takes a credential file as it is or in base64; the other controllers take only the former. */
export function decoded(file = ""): string {
  return /^[A-Za-z0-9+/=\s]+$/.test(file) ? Buffer.from(file, "base64").toString() : file;
}
