const SECONDS: Readonly<Record<string, number>> = { ms: 0.001, s: 1, m: 60, h: 3600 };

/** Seconds in a Go duration such as `1m30s`, to the millisecond; undefined for anything else. */
export function parseDuration(text: string): number | undefined {
  if (!/^(\d{1,9}(\.\d{1,9})?(ms|s|m|h)){1,4}$/.test(text)) return undefined;
  let seconds = 0;
  for (const [, amount, unit = ""] of text.matchAll(/([\d.]+)(ms|s|m|h)/g))
    seconds += Number(amount) * (SECONDS[unit] ?? 0);
  return Math.round(seconds * 1000) / 1000;
}

/** Like `parseDuration`, for a duration that must be valid. */
export function secondsOf(duration: string): number {
  const seconds = parseDuration(duration);
  if (seconds === undefined) throw new Error(`"${duration}" is not a duration; write one such as 90s, 2m or 24h`);
  return seconds;
}

/** The duration as Go prints it (`2m0s`), so that two spellings of one value roll no pod. */
export function goDuration(duration: string): string {
  const milliseconds = Math.round(secondsOf(duration) * 1000);
  if (milliseconds > 0 && milliseconds < 1000) return `${milliseconds}ms`;
  const hours = Math.floor(milliseconds / 3_600_000);
  const minutes = Math.floor(milliseconds / 60_000) % 60;
  return `${hours ? `${hours}h` : ""}${hours || minutes ? `${minutes}m` : ""}${(milliseconds % 60_000) / 1000}s`;
}

const DECIMAL = { m: 1e-3, k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15 };
const BINARY = { Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40, Pi: 2 ** 50 };
const FACTORS: Readonly<Record<string, number>> = { ...DECIMAL, ...BINARY };

/** The value of a Kubernetes quantity such as `500m` or `10Gi`; undefined for anything else. */
export function parseQuantity(text: string): number | undefined {
  const [, amount, suffix = ""] = /^(\d{1,18}(?:\.\d{1,9})?|\.\d{1,9})([kmMGTP]|[KMGTP]i)?$/.exec(text) ?? [];
  return amount === undefined ? undefined : Number(amount) * (FACTORS[suffix] ?? 1);
}

/** Like `parseQuantity`, for a quantity that must be valid. */
export function amountOf(quantity: string): number {
  const amount = parseQuantity(quantity);
  if (amount === undefined) throw new Error(`"${quantity}" is not a quantity; write one such as 500m or 10Gi`);
  return amount;
}
