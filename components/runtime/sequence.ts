import * as pulumi from "@pulumi/pulumi";
import { allOf, type Barrier } from "./barrier";
import { isOffline } from "./mode";

/** What a step made. A component without `ready` counts as done once its objects exist. */
export type Part = pulumi.Resource & { readonly ready?: Barrier };

/**
 * Steps that each start when the one before works, and are deleted in the opposite order. Reversed, the last step
 * goes first: that is how a shoot falls asleep, machines before controllers before etcd.
 */
export class Sequence {
  private readonly steps: { readonly open: (barrier: Barrier) => void; readonly done: Barrier }[] = [];

  constructor(
    private readonly start: Barrier,
    private readonly reversed: boolean,
  ) {}

  /** `build` must pass `after` as `dependsOn` to everything that it makes. */
  step<Parts extends readonly Part[]>(build: (after: Barrier) => Parts): Parts {
    const [after, open] = pulumi.deferredOutput<pulumi.Resource[]>();
    try {
      const parts = build(after);
      this.steps.push({ open, done: parts.length > 0 ? allOf(...parts.flatMap((part) => [part, part.ready])) : after });
      return parts;
    } catch (error) {
      // In a real run no step may start now. Mocks would wait for them forever, and the error would never be shown.
      if (isOffline()) open(this.close());
      throw error;
    }
  }

  /** A step that makes nothing, and holds up the next one until the barrier that it returns opens. */
  wait(check: (after: Barrier) => Barrier): void {
    const [after, open] = pulumi.deferredOutput<pulumi.Resource[]>();
    this.steps.push({ open, done: check(after) });
  }

  /** Lets the steps run. The barrier opens when the last has. */
  close(): Barrier {
    let previous = this.start;
    for (const { open, done } of this.reversed ? this.steps.toReversed() : this.steps) {
      open(previous);
      previous = done;
    }
    return previous;
  }
}
