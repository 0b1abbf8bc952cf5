export const sum = (values: readonly number[]) => values.reduce((total, value) => total + value, 0);

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

export function percentile(values: readonly number[], rank: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * rank) / 100) - 1] ?? NaN;
}

/** The median, with the least and the most in brackets. */
export function summary(values: readonly number[], unit: string): string {
  const show = (value: number) => value.toFixed(unit.endsWith("s") ? 1 : 0);
  return `${show(median(values))} ${unit}${values.length > 1 ? ` (${show(Math.min(...values))}–${show(Math.max(...values))})` : ""}`;
}

export interface Row {
  readonly work: string;
  /** `m` is thousandths of a core, and a count has none. */
  readonly unit: "s" | "ms" | "MiB" | "m" | "";
  readonly values: readonly number[];
  readonly baseline?: readonly number[];
  /** With a baseline, the highest ratio to it; without, the highest value. */
  readonly target?: number;
}

/** A row's figures, from results that hold the seconds of several things. */
export function inSeconds<Key extends string>(results: Record<NoInfer<Key>, number>[], own: Key, baseline?: Key) {
  const column = (key: Key) => results.map((result) => result[key]);
  return { unit: "s", values: column(own), baseline: baseline === undefined ? undefined : column(baseline) } as const;
}

export const HEADER = "| Work | Seedbed | Baseline | Ratio | Target | |\n|---|---|---|---|---|---|";

export function isMet({ values, baseline, target = Infinity }: Row): boolean {
  return median(values) / (baseline ? median(baseline) : 1) <= target;
}

export function formatRow(row: Row): string {
  const { work, unit, values, baseline, target } = row;
  const cells = [
    work,
    summary(values, unit),
    baseline ? summary(baseline, unit) : "",
    baseline ? (median(values) / median(baseline)).toFixed(2) : "",
    ...(target === undefined ? ["", ""] : [baseline ? target : `${target} ${unit}`, isMet(row) ? "met" : "**missed**"]),
  ];
  return `| ${cells.join(" | ")} |`;
}
