import * as pulumi from "@pulumi/pulumi";
import type { OperationName } from "../kubernetes/operations";
import type { KubeApi } from "./api";
import { allOf, type Barrier } from "./barrier";

/** A write to a cluster that no Kubernetes object can stand for. */
export interface Operation {
  readonly shoot: string;
  readonly name: OperationName;
  /** Tells several of one name apart. */
  readonly subject?: string;
  /** Only the run that first declares it may do it. The state remembers that, whatever the cluster loses. */
  readonly once?: boolean;
  /** What it would do now, in words that follow "this run"; undefined if nothing. Only reads. */
  pending(api: KubeApi): Promise<string | undefined>;
  /**
   * Does it, or returns why it could not. It can be killed at any point and run again. Without it, the resources that
   * come after do the work, and the operation is their name in previews and policies.
   */
  run?(api: KubeApi): Promise<string | undefined>;
}

/** Returns its objections. Values that a preview does not know yet are missing, as are those that an older release did not record. */
export type Validator<Values> = (
  now: Partial<Values>,
  before: Partial<Values> | undefined,
) => Promise<string[]> | string[];

export interface Guard<Values> {
  readonly name: string;
  readonly values: { [Key in keyof Values]: pulumi.Input<Values[Key]> };
  readonly validate: Validator<Values>;
}

/** All that components do with a cluster beside declaring its objects. Only an operation may write. */
export interface Cluster {
  /** False if nobody can be asked. */
  readonly isLive: boolean;
  /** For the callbacks below, which cannot wait for an Output. Undefined while the way to the cluster is unknown. */
  api(): Promise<KubeApi | undefined>;
  /** What `ask` finds, in previews too. It is not secret unless the caller makes it so. */
  read<T>(ask: (api: KubeApi) => Promise<T>, offline: T): pulumi.Output<T>;
  /**
   * Opens once the resources are deployed and `wait` has returned. It runs on every `up`, changed or not, so that a
   * run never succeeds over what an earlier one left broken. Previews do not wait.
   */
  barrier(after: Barrier | pulumi.Resource[], wait: (api: KubeApi) => Promise<void>): Barrier;
  /** Options of one resource that depend on what the cluster holds. */
  options(decide: (api: KubeApi) => Promise<pulumi.CustomResourceOptions | undefined>): pulumi.CustomResourceOptions;
  /** Shows in previews, reaches policy, obeys `--target`, and never happens in a refresh. */
  operation(parent: pulumi.Resource, operation: Operation, after: Barrier): Barrier;
  /**
   * Records values in the state and has every change to them validated first, in previews too. With any objection the run
   * stops before whatever depends on the guard, and the old values stay recorded.
   */
  guard<Values>(parent: pulumi.Resource, guard: Guard<Values>, opts?: pulumi.CustomResourceOptions): pulumi.Stash;
}

/** Under Pulumi's mocks, or behind a plain Kubernetes provider: nothing is asked, awaited or validated. */
export const OFFLINE: Cluster = {
  isLive: false,
  api: async () => undefined,
  read: (_, offline) => pulumi.output(offline) as pulumi.Output<typeof offline>,
  barrier: (after) => pulumi.output(after) as Barrier,
  options: () => ({}),
  operation: (_parent, _operation, after) => allOf(after),
  guard: (parent, { name, values }, opts) => new pulumi.Stash(name, { input: values }, { parent, ...opts }),
};
