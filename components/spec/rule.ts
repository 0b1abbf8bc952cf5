import type { Problem } from "./problems";
import type { SeedSpec } from "./seed";
import type { ShootSpec } from "./shoot";

/** Of `field`, resting also on the fields in `reads`. All are below the shoot, but for those that begin with `seed.`. */
type Verdict = (field: string, message: string, ...reads: string[]) => Problem;

export interface Verdicts {
  /** `shoots.<name>`, which begins the path of each problem. */
  readonly path: string;
  readonly error: Verdict;
  readonly warning: Verdict;
}

export function verdictsOn(path: string): Verdicts {
  const full = (field: string) => (field.startsWith("seed.") ? field : `${path}.${field}`);
  const error: Verdict = (field, message, ...reads) => ({ path: full(field), message, reads: reads.map(full) });
  return { path, error, warning: (...args) => ({ ...error(...args), warning: true }) };
}

export interface RuleContext extends Verdicts {
  readonly name: string;
  readonly seed: SeedSpec;
  /** The `version` that was written. A rule's shoot has the emulated one in its place. */
  readonly binaries: string;
  /** The keys of `credentials.<name>`. A value is a string only where it is known this early; never put one in a message. */
  readonly credentials: Readonly<Record<string, unknown>>;
}

/** Validates a parsed shoot across its fields. */
export type ShootRule = (shoot: ShootSpec, context: RuleContext) => Iterable<Problem>;
