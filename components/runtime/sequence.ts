import * as pulumi from "@pulumi/pulumi";
import { allOf, type Gate } from "./gate";
import { isOffline } from "./mode";

/** What a step made. A component without `ready` counts as done once its objects exist. */
export type Part = pulumi.Resource & { readonly ready?: Gate };

/**
 * Steps that each start when the one before works, and are deleted in the opposite order. Reversed, the last step
 * goes first: that is how a shoot falls asleep, machines before controllers before etcd.
 */
export class Sequence {
  private readonly steps: { readonly open: (gate: Gate) => void; readonly done: Gate }[] = [];

  constructor(
    private readonly start: Gate,
    private readonly reversed: boolean,
  ) {}

  /** `build` must pass `after` as `dependsOn` to everything that it makes. */
  step<Parts extends readonly Part[]>(build: (after: Gate) => Parts): Parts {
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

  /** A step that makes nothing, and holds up the next one until the gate that it returns opens. */
  wait(check: (after: Gate) => Gate): void {
    const [after, open] = pulumi.deferredOutput<pulumi.Resource[]>();
    this.steps.push({ open, done: check(after) });
  }

  /** Lets the steps run. The gate opens when the last has. */
  close(): Gate {
    let previous = this.start;
    for (const { open, done } of this.reversed ? this.steps.toReversed() : this.steps) {
      open(previous);
      previous = done;
    }
    return previous;
  }
}
