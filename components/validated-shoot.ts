import type * as pulumi from "@pulumi/pulumi";
import type { SleepSchedule } from "./kubernetes/schedules";
import type { Barrier } from "./runtime/barrier";
import { Seed } from "./seed/seed";
import type { ShootSpec } from "./spec/shoot";

export interface Addresses {
  readonly host?: pulumi.Input<string>;
  readonly address?: pulumi.Input<string>;
}

export interface ValidatedShoot {
  readonly spec: ShootSpec;
  /** Those that have decided `spec.hibernated`. */
  readonly schedules?: readonly SleepSchedule[];
  readonly seed: Seed;
  readonly credentials: Readonly<Record<string, pulumi.Input<string>>>;
  /** Take the place of the spec's, and may come from other resources. */
  readonly addresses?: Addresses;
  /** For a shoot of a whole stack: its preflight, and a barrier that opens once all its shoots' guards have passed. */
  readonly stack?: { readonly checked: Barrier; cleared(guards: Barrier): Barrier };
}
