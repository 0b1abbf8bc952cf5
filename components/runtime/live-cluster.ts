import * as pulumi from "@pulumi/pulumi";
import { type Connection, KubeApi } from "./api";
import { hooksBefore, transforming } from "./callbacks";
import { type Cluster, type Guard, OFFLINE, type Operation } from "./cluster";
import { allOf, type Barrier } from "./barrier";
import { failure, isOffline } from "./mode";

/** `explain` words the error for a connection that cannot be used. */
export function clusterAt(connection: pulumi.Output<Connection>, explain?: (reason: string) => string): Cluster {
  return isOffline() ? OFFLINE : new LiveCluster(connection, explain);
}

class LiveCluster implements Cluster {
  readonly isLive = true;
  private known: Connection | undefined;
  /** A resource with this among its inputs has its transforms and hooks run only once `api` can answer. */
  private readonly connected: pulumi.Output<boolean>;

  constructor(
    connection: pulumi.Output<Connection>,
    private readonly explain = (reason: string) => reason,
  ) {
    this.connected = pulumi.unsecret(connection.apply((known) => Boolean((this.known = known))));
  }

  async api(): Promise<KubeApi | undefined> {
    return this.known && this.connect();
  }

  private connect(): Promise<KubeApi> {
    return KubeApi.connect(this.known as Connection).catch(({ message }: Error) => {
      throw failure(this.explain(message));
    });
  }

  read<T>(ask: (api: KubeApi) => Promise<T>): pulumi.Output<T> {
    return this.connected.apply(async () => ask(await this.connect()));
  }

  barrier(after: Barrier | pulumi.Resource[], wait: (api: KubeApi) => Promise<void>): Barrier {
    const barrier = pulumi.output(after) as Barrier;
    if (pulumi.runtime.isDryRun()) return barrier;
    // An id is unknown when `--target` or a failure skipped the resource, and then there is nothing to wait for.
    const deployed = barrier.apply((list) =>
      list.map((resource) => (pulumi.CustomResource.isInstance(resource) ? resource.id : resource.urn)),
    );
    const waited = pulumi.output(deployed).apply(() => this.read(wait));
    return pulumi.unsecret(pulumi.all([barrier, waited]).apply(([list]) => list)) as Barrier;
  }

  options(decide: (api: KubeApi) => Promise<pulumi.CustomResourceOptions | undefined>): pulumi.CustomResourceOptions {
    const transform: pulumi.ResourceTransform = async ({ props, opts }) => {
      const changes = this.known && (await decide(await this.connect()));
      // A transform's answer overrides the provider here, and an object with a fixed name must go before its successor comes.
      return changes && { props, opts: { ...opts, ...changes, deleteBeforeReplace: true } };
    };
    return transforming(transform);
  }

  /** A Stash whose transform makes it change whenever the cluster has work for it, and whose hook does that work. */
  operation(parent: pulumi.Resource, operation: Operation, after: Barrier): Barrier {
    const { shoot, subject } = operation;
    const name = [shoot, "operation", operation.name, ...(subject ? [subject] : [])].join("/");
    const look: pulumi.ResourceTransform = async ({ opts }) => {
      const does = this.known && (await operation.pending(await this.connect()));
      const unchanged = { ...opts, ignoreChanges: ["input"] };
      if (!does) return { props: { input: {} }, opts: unchanged };
      // The time makes it a change even if the last run did the same.
      return { props: { input: { does, askedAt: new Date().toISOString() } }, opts: operation.once ? unchanged : opts };
    };
    const hooks = hooksBefore(name, async ({ newInputs }) => {
      const { does } = (newInputs?.input ?? {}) as { does?: string };
      if (!does) return;
      await pulumi.log.info(`shoots.${shoot}: this run ${does}`);
      await refuse(parent, await operation.run?.(await this.connect()), `${operation.name} did not finish`);
    });
    const opts = { parent, dependsOn: after, hooks, ...transforming(look) };
    return allOf(new pulumi.Stash(name, { input: this.connected }, opts));
  }

  guard<Values>(parent: pulumi.Resource, guard: Guard<Values>, opts?: pulumi.CustomResourceOptions): pulumi.Stash {
    const check = async ({ newInputs, oldInputs }: pulumi.ResourceHookArgs): Promise<void> => {
      const objections = await guard.validate(knownOf(newInputs?.input) ?? {}, knownOf(oldInputs?.input));
      await refuse(parent, objections.join("\n"), "the change is refused");
    };
    const hooks = hooksBefore(`${guard.name}/guard`, check, { onDryRun: true });
    return OFFLINE.guard(parent, guard, { hooks, ...opts });
  }
}

/** The engine prints a hook's error with a stack trace, so the reason is logged apart. */
async function refuse(resource: pulumi.Resource, reason: string | undefined, verdict: string): Promise<void> {
  if (!reason) return;
  await pulumi.log.error(reason, resource);
  throw new Error(verdict);
}

function knownOf<Values>(input: unknown): Partial<Values> | undefined {
  if (typeof input !== "object" || input === null) return undefined;
  return Object.fromEntries(Object.entries(input).filter(([, value]) => !pulumi.isUnknown(value))) as Partial<Values>;
}
