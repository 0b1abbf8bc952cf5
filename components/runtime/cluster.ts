import * as pulumi from "@pulumi/pulumi";
import type { OperationName } from "../kubernetes/operations";
import type { KubeApi } from "./api";
import { allOf, type Barrier } from "./barrier";

/** A write to a cluster that no Kubernetes object can stand for. */
export interface Operation {
  readonly name: OperationName;
  /** Tells several of one name apart. */
  readonly subject?: string;
  /** The setting below the shoot that its errors are about. */
  readonly field: string;
  /**
   * What it is to do, in words that follow "this run". With nothing to do, it is no part of the run. A function is for
   * what only a running shoot or the run's keys can tell, and is asked when the operation's turn has come. In a preview
   * the API may not answer, and it must then say what the run may do.
   */
  readonly does: string | false | undefined | ((api: KubeApi) => Promise<string | undefined>);
  /** What follows would lose data without it, so a run fails there if `--target` leaves it out. */
  readonly isVital?: boolean;
  /**
   * Does it, and throws unless the result is there. It can be killed at any point and run again. Without it, the
   * resources that come after do the work, and the operation is their name in previews and policies.
   */
  run?(api: KubeApi): Promise<unknown>;
}

/** All that components do with a cluster beside declaring its objects. Only an operation may write. */
export interface Cluster {
  /** False if nobody can be asked. */
  readonly isLive: boolean;
  /** Undefined in a preview that does not know the way to the cluster yet. */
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
  /** Shows in previews, reaches policy, obeys `--target`, and never happens in a refresh. `parent` has the shoot's name. */
  operation(parent: pulumi.Resource, operation: Operation, after?: Barrier): Barrier;
}

/** Under Pulumi's mocks, or behind a plain Kubernetes provider: nothing is asked, awaited or validated. */
export const OFFLINE: Cluster = {
  isLive: false,
  api: async () => undefined,
  read: (_, offline) => pulumi.output(offline) as pulumi.Output<typeof offline>,
  barrier: (after) => pulumi.output(after) as Barrier,
  options: () => ({}),
  operation: (_parent, _operation, after) => allOf(after),
};
