import type { Problem } from "./problems";
import type { SeedSpec } from "./seed";
import type { ShootSpec } from "./shoot";

export interface RuleContext {
  readonly name: string;
  /** `shoots.<name>`, which begins the path of each problem. */
  readonly path: string;
  readonly seed: SeedSpec;
  /** The keys of `credentials.<name>`. A value is a string only where it is known this early; never put one in a message. */
  readonly credentials: Readonly<Record<string, unknown>>;
}

/** Judges a parsed shoot across its fields. */
export type ShootRule = (shoot: ShootSpec, context: RuleContext) => readonly Problem[];
