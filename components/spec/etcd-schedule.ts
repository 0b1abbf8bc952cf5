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

function isRange(range: string, { least, most, names = [] }: Field): boolean {
  const match = /^(?:[*?]|(\w+)(?:-(\w+))?)(?:\/[1-9]\d{0,3})?$/.exec(range);
  if (!match) return false;
  const [, first = String(least), last = String(most)] = match;
  const valueOf = (word: string) =>
    names.includes(word) ? least + names.indexOf(word) : /^\d+$/.test(word) ? Number(word) : NaN;
  return least <= valueOf(first) && valueOf(first) <= valueOf(last) && valueOf(last) <= most;
}

export const schedule = text(
  isSchedule,
  'is not a cron schedule; write minute, hour, day, month and weekday, such as "0 * * * *"',
);
