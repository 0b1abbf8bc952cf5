/** How a command line names a moment and an object. */
import type { NamedObject } from "../agent/copy/order";
import { momentAt } from "../agent/layout";
import { parseDuration } from "../components/kubernetes/units";
import { show } from "../components/spec/wording";
import { InputError, type Option } from "./command";

export const MOMENT = "a time such as 2026-12-01T14:02:30Z, or an age such as 90s, 20m or 2d";

export const NAMESPACE_OPTION = {
  namespace: { value: "NAME", short: "n", description: "The namespace of OBJECT. Default: default" },
} satisfies Record<string, Option>;

const ISO_TIME = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/i;

/** Refuses a wrong one at once. The result takes the time that an age counts back from. */
export function parseMoment(option: string, text: string): (now: number) => number {
  const [, days = "0", rest = ""] = /^(?:(\d{1,4})d)?(.*)$/s.exec(text) ?? [];
  const age = rest ? parseDuration(rest) : 0;
  if (age !== undefined) return (now) => now - (Number(days) * 86_400 + age) * 1000;
  const day = ISO_TIME.exec(text)?.[1];
  const time = Date.parse(text.toUpperCase().replace(" ", "T"));
  // Date.parse takes February 30 for a day in March.
  if (!day || Number.isNaN(time) || !momentAt(Date.parse(day)).startsWith(day)) {
    const lacksZone = ISO_TIME.test(`${text}Z`);
    throw new InputError(
      `--${option}: ${show(text)} ${lacksZone ? "has no time zone; add Z for UTC, or an offset such as +01:00" : `is not a moment; write ${MOMENT}`}`,
    );
  }
  return (now) => {
    // The seed's clock is read to the second, and this machine's may be a little ahead.
    if (time > now + 5000)
      throw new InputError(
        `--${option}: ${text} is in the future; the nearest moment that can be had is ${momentAt(now)}`,
      );
    return time;
  };
}

export function parseObject(text: string, namespace = "default"): NamedObject {
  const [, kind, name] = /^([\w.-]+)\/([^/%]+)$/.exec(text) ?? [];
  if (!kind || !name || /^\.\.?$/.test(name))
    throw new InputError(`OBJECT: ${show(text)} is not KIND/NAME; write one such as namespace/shop or deployment/web`);
  return { kind, name, namespace };
}

export function printNotes(notes: readonly string[]): void {
  for (const note of notes) process.stderr.write(`note: ${note}\n`);
}
