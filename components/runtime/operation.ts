import * as pulumi from "@pulumi/pulumi";
import { KubeApi } from "./api";
import { type Barrier, valueOf, withoutDependency } from "./barrier";
import { hooksBefore } from "./callbacks";
import type { Cluster, Operation } from "./cluster";
import type { Login } from "./kubeconfig";
import { failure } from "./mode";
import { messageOf, Rest } from "./rest";
import { storedOutputs } from "./state";
import { partsOf, stashIn } from "./stored";

/** To a preview that does not know the address yet, the cluster is one that does not answer. */
const NO_ADDRESS: Pick<Login, "server" | "authorize"> = {
  server: "https://unknown.invalid",
  authorize: () => Promise.reject(new Error("its address is not known yet")),
};

/** An operation is a Stash whose hook does the work. Undefined if there is none to do, and never was. */
export async function declareOperation(
  cluster: Cluster,
  parent: pulumi.Resource,
  operation: Operation,
  after: Barrier,
): Promise<pulumi.Stash | undefined> {
  const [urn = "", stored] = await Promise.all([valueOf(parent.urn), storedOutputs(), withoutDependency(after)]);
  const shoot = partsOf(urn).name;
  const name = [shoot, "operation", operation.name, ...(operation.subject ? [operation.subject] : [])].join("/");
  const api = await cluster.api();
  const asked = api ?? (pulumi.runtime.isDryRun() ? new KubeApi(new Rest(NO_ADDRESS as Login)) : undefined);
  const does = typeof operation.does === "function" ? asked && (await operation.does(asked)) : operation.does;
  if (!does) {
    // One that has been done stays, or the run after it would show its deletion as a change.
    if (!stashIn<{ does?: string }>(stored, name)?.does) return undefined;
    return new pulumi.Stash(name, { input: {} }, { parent, dependsOn: after, ignoreChanges: ["input"] });
  }

  const path = `shoots.${shoot}.${operation.field}`;
  let hasBegun = false;
  const hooks = hooksBefore(name, async () => {
    hasBegun = true;
    await pulumi.log.info(`shoots.${shoot}: this run ${does}`);
    try {
      if (api) await operation.run?.(api);
    } catch (error) {
      // The engine prints a hook's error with a stack trace, so the reason is logged apart.
      await pulumi.log.error(`${path}: ${messageOf(error)}`, parent);
      throw new Error(`${operation.name} did not finish`);
    }
  });
  // The time makes it a change even if the last run did the same.
  const input = { does, askedAt: new Date().toISOString() };
  const stash = new pulumi.Stash(name, { input }, { parent, dependsOn: after, hooks });
  await valueOf(stash.urn);
  if (operation.isVital && !hasBegun && !pulumi.runtime.isDryRun())
    throw failure(`${path}: this run leaves out ${operation.name}, which ${does}; make a whole \`pulumi up\``);
  return stash;
}
