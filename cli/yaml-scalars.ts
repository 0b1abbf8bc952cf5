/** Pulumi reads YAML with go-yaml v3, whose unquoted values are neither YAML 1.1's nor 1.2's. */

const CONSTANTS = new Map<string, unknown>([
  ...["", "~", "null", "Null", "NULL"].map((text) => [text, null] as const),
  ...["true", "True", "TRUE"].map((text) => [text, true] as const),
  ...["false", "False", "FALSE"].map((text) => [text, false] as const),
]);

const TIMESTAMP = /^(\d{4})-(\d\d?)-(\d\d?)(?:([Tt]| +)(\d\d?):(\d\d?):(\d\d?)(?:[.,](\d+))?(Z|[+-]\d\d:\d\d)?)?$/;

export function plainScalar(text: string): unknown {
  if (CONSTANTS.has(text)) return CONSTANTS.get(text);
  if (/^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/.test(text)) return NaN;
  if (!/^[-+.\d]/.test(text)) return text;
  return goTime(text) ?? numberOf(text.replaceAll("_", "")) ?? text;
}

function numberOf(text: string): number | undefined {
  const [, sign, digits] = /^([-+]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+)$/i.exec(text) ?? [];
  const integer = digits && Number(digits.replace(/^0(?=\d)/, "0o"));
  if (typeof integer === "number" && integer < 2 ** 64) return sign === "-" ? 0 - integer : integer;
  const number = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i.test(text) ? Number(text) : NaN;
  return Number.isFinite(number) ? number : undefined;
}

/** An unquoted date reaches the program as Go prints a time. */
export function goTime(text: string): string | undefined {
  const [, year, month = "", day = "", separator = "", hour = "0", minute = "0", second = "0", fraction = "", zone] =
    TIMESTAMP.exec(text) ?? [];
  if (year === undefined || /t/i.test(separator) !== (zone !== undefined)) return undefined;
  const two = (digits: string) => digits.padStart(2, "0");
  const [date, time] = [`${year}-${two(month)}-${two(day)}`, [hour, minute, second].map(two).join(":")];
  if (new Date(`${date}T${time}Z`).toJSON()?.slice(0, 19) !== `${date}T${time}`) return undefined;
  const offset = zone === undefined || zone === "Z" ? undefined : zone.replace(":", "");
  return `${date} ${time}${`.${fraction.slice(0, 9)}`.replace(/\.?0*$/, "")} ${offset ? `${offset} ${offset}` : "+0000 UTC"}`;
}
