import * as pulumi from "@pulumi/pulumi";
import type { OperationName } from "../kubernetes/operations";
import { type Connection, KubeApi } from "./api";
import { allOf, type Gate } from "./gate";
import { isOffline } from "./mode";

/** A write to a cluster that no Kubernetes object can stand for. */
export interface Operation<Known extends Connection> {
  readonly shoot: string;
  readonly name: OperationName;
  /** Tells several of one name apart. */
  readonly subject?: string;
  readonly connection: pulumi.Output<Known> | undefined;
  /** What it would do now, in words that follow "this run"; undefined if nothing. Only reads. */
  pending(api: KubeApi, connection: Known): Promise<string | undefined>;
  /** Does it, or returns why it could not. It can be killed at any point and run again. */
  run(api: KubeApi, connection: Known): Promise<string | undefined>;
}

/**
 * Puts an operation into Pulumi's graph, as a Stash that changes whenever the cluster has work for it. The work is the
 * Stash's hook, so it shows in previews, reaches policy, obeys `--target`, and never happens in a refresh.
 */
export function addOperation<Known extends Connection>(
  parent: pulumi.Resource | undefined,
  operation: Operation<Known>,
  after: Gate,
): Gate {
  const { shoot, subject, connection } = operation;
  if (!connection || isOffline()) return after;
  const name = [shoot, "operation", operation.name, ...(subject ? [subject] : [])].join("/");
  // Neither a transform nor a hook may wait for an Output, which a preview may never know.
  let known: Known | undefined;
  const isConnected = pulumi.unsecret(connection.apply((resolved) => Boolean((known = resolved))));

  const look: pulumi.ResourceTransform = async ({ opts }) => {
    const does = known && (await operation.pending(await KubeApi.connect(known), known));
    if (!does) return { props: { input: {} }, opts: { ...opts, ignoreChanges: ["input"] } };
    await pulumi.log.info(`shoots.${shoot}: this run ${does}`);
    // The time makes it a change even if the last run did the same.
    return { props: { input: { does, askedAt: new Date().toISOString() } }, opts };
  };
  const work = new pulumi.ResourceHook(name, async ({ newInputs }) => {
    if (!known || !(newInputs?.input as { does?: string } | undefined)?.does) return;
    const problem = await operation.run(await KubeApi.connect(known), known);
    if (!problem) return;
    await pulumi.log.error(problem, parent);
    throw new Error(`${operation.name} did not finish`);
  });
  const hooks = { beforeCreate: [work], beforeUpdate: [work] };
  return allOf(
    after,
    new pulumi.Stash(name, { input: isConnected }, { parent, dependsOn: after, transforms: [look], hooks }),
  );
}
