import type { Recorded } from "../records/format";
import type { Intent } from "../records/intent";
import type { Inside, Topic } from "../runtime/inside";
import type { Problem } from "../spec/problems";
import type { ShootSpec } from "../spec/shoot";
import type { Observed } from "./observe";
import type { Step } from "./step";

/** All that the guards decide from. */
export interface Facts {
  readonly name: string;
  /** As it runs: under emulation, its `version` is the emulated one. */
  readonly spec: ShootSpec;
  readonly intent: Intent;
  readonly step: Step;
  /** Only to see which are set. */
  readonly credentials: Readonly<Record<string, unknown>>;
  /** The UID of the seed's `kube-system`, and `seed.movedFrom`. */
  readonly host: { readonly identity: string; readonly movedFrom?: string };
  /** Undefined for a shoot that is new to the state. */
  readonly recorded: Recorded | undefined;
  readonly observed: Observed;
}

/** A guard that needs the running shoot. It is only asked if the run's change calls for it. */
export interface Question<T extends Topic = Topic> {
  readonly topics: readonly T[];
  answer(inside: Inside<T>): Problem[];
  /** If its API does not answer. Default: no objection, as this may be the run that fixes it. */
  silence?(reason: string): Problem[];
}

/** Only lets `answer` see its own topics. */
export const question = <T extends Topic>(asked: Question<T>): Question => asked;

/** A problem with a field of the shoot, if there is a message. */
export function objection(path: string, message: string | false | undefined): Problem[] {
  return message ? [{ path, message }] : [];
}
