import { text } from "./fields";

interface Field {
  readonly least: number;
  readonly most: number;
  readonly names?: readonly string[];
}

const FIELDS: readonly Field[] = [
  { least: 0, most: 59 },
  { least: 0, most: 23 },
  { least: 1, most: 31 },
  { least: 1, most: 12, names: ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"] },
  { least: 0, most: 6, names: ["sun", "mon", "tue", "wed", "thu", "fri", "sat"] },
];

/** Whether a CronJob takes this schedule. Cron libraries accept more than it does, such as seconds, `L`, or 7 for Sunday. */
export function isSchedule(text: string): boolean {
  if (/^@(yearly|annually|monthly|weekly|daily|midnight|hourly)$/.test(text)) return true;
  const parts = text.toLowerCase().split(/ +/);
  return (
    parts.length === FIELDS.length &&
    FIELDS.every((field, index) => parts[index]?.split(",").every((range) => isRange(range, field)))
  );
}

function isRange(range: string, field: Field): boolean {
  return valuesIn(range, field).length > 0;
}

/** None if it is not a range. */
function valuesIn(range: string, { least, most, names = [] }: Field): number[] {
  const match = /^(?:[*?]|(\w+)(?:-(\w+))?)(?:\/([1-9]\d{0,3}))?$/.exec(range);
  if (!match) return [];
  const [, first = String(least), last = match[1] && !match[3] ? first : String(most), step = "1"] = match;
  const valueOf = (word: string) =>
    names.includes(word) ? least + names.indexOf(word) : /^\d+$/.test(word) ? Number(word) : NaN;
  const [from, to] = [valueOf(first), valueOf(last)];
  if (!(least <= from && from <= to && to <= most)) return [];
  return Array.from({ length: Math.floor((to - from) / Number(step)) + 1 }, (_, index) => from + index * Number(step));
}

/** Whether a schedule names only days that its months lack. With a weekday too, either one is enough. */
export function neverComes(text: string): boolean {
  const parts = text.toLowerCase().split(/ +/);
  const [, , days = [], months = []] = FIELDS.map((field, index) =>
    parts[index]?.split(",").flatMap((range) => valuesIn(range, field)),
  );
  const longest = Math.max(...[...new Set(months)].map((month) => new Date(2024, month, 0).getDate()));
  return /^[*?]$/.test(parts[4] ?? "") && days.every((day) => day > longest);
}

export const schedule = text(
  isSchedule,
  'is not a cron schedule; write minute, hour, day, month and weekday, such as "0 * * * *"',
);
