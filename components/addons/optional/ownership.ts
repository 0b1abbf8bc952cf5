/** Which of the user's objects stay in the shoot when they leave the config. */
import type { KubernetesObject } from "@kubernetes/client-node";
import * as pulumi from "@pulumi/pulumi";
import { rootOf } from "../../kubernetes/resources";
import type { KubeApi } from "../../runtime/api";
import { once, valueOf } from "../../runtime/barrier";
import { transforming } from "../../runtime/callbacks";
import { type Component, NO_WAIT } from "../../runtime/component";
import { failure } from "../../runtime/mode";
import { ApiError } from "../../runtime/rest";
import { storedOutputs } from "../../runtime/state";
import { stashIn } from "../../runtime/stored";
import { identityOf, type Manifest } from "../../spec/manifests";

/** Seedbed puts it on an object that it takes over, so that a lost state does not make the object Seedbed's. Users may set it too. */
export const KEEP = "seedbed.io/keep";

/** Begins the name of the ClusterRole that owns a deferred object. */
export const DEFERRED_ROLE = "seedbed:deferred:";

/** Deleting one of these deletes what others have put in it. */
const HOLDS_DATA = /^(namespace|persistentvolume(claim)?|customresourcedefinition\.apiextensions\.k8s\.io)\//;

export interface Lists<T> {
  readonly direct: readonly T[];
  readonly deferred: readonly T[];
}

interface Objects extends Lists<Manifest> {
  /** Namespaces that are in use without being listed. */
  readonly implied: readonly Manifest[];
}

/** Each list holds identities. */
interface Recorded extends Lists<string> {
  /** Those that are kept. It is in the state because a sleeping shoot cannot be asked. */
  readonly kept: readonly string[];
}

const asksToStay = ({ metadata }: KubernetesObject) => metadata?.annotations?.[KEEP] === "true";

/** Whether an object in the shoot was made by someone else, or is marked to stay. */
export function isForeign(live: KubernetesObject): boolean {
  const { annotations = {}, ownerReferences = [] } = live.metadata ?? {};
  const wasApplied = Object.keys(NO_WAIT).every((key) => key in annotations);
  return asksToStay(live) || !(wasApplied || ownerReferences.some(({ name }) => name.startsWith(DEFERRED_ROLE)));
}

/** The list that an object leaves deletes it, whether or not the other list has applied it by then. */
export function objectionsToMoves(now: Partial<Recorded>, before: Partial<Recorded> = {}): string[] {
  const moved = [
    ...(now.direct ?? []).filter((identity) => before.deferred?.includes(identity)),
    ...(now.deferred ?? []).filter((identity) => before.direct?.includes(identity)),
  ];
  return moved
    .filter((identity) => !before.kept?.includes(identity))
    .map(
      (identity) =>
        `${identity} moves between addons.manifests and addons.deferredManifests, which would delete it; ` +
        `give it the annotation ${KEEP}: "true" in its old list and deploy that first`,
    );
}

export class Ownership {
  /** What the config alone decides. */
  private readonly always: string[];
  private readonly kept: pulumi.Output<readonly string[]> | undefined;

  constructor(scope: Component, objects: Objects, hibernated: boolean) {
    const { direct, deferred, implied } = objects;
    const holdingData = deferred.filter((object) => HOLDS_DATA.test(identityOf(object)));
    this.always = [...[...direct, ...deferred].filter(asksToStay), ...holdingData].map(identityOf);
    // Behind a plain provider nothing is taken over.
    if (!scope.cluster.isLive || direct.length + deferred.length + implied.length === 0) return;
    const name = `${scope.label}/ownership`;
    const decide = async (): Promise<Recorded> => {
      const before = stashIn<Recorded>(await storedOutputs(), name);
      const now = { direct: direct.map(identityOf), deferred: deferred.map(identityOf) };
      const objections = objectionsToMoves(now, before);
      if (objections.length > 0)
        throw failure(objections.map((text) => `shoots.${scope.label}: ${text}`).join("\n"), scope);
      // By then the API answers, and what the objects come after is there.
      await Promise.all([valueOf(scope.urn), valueOf(scope.provider.urn)]);
      const api = await scope.cluster.api();
      const found = await (api && foreignAmong(api, objects))?.catch((error: unknown) => {
        if (!hibernated && !pulumi.runtime.isDryRun()) throw error;
      });
      return { ...now, kept: [...new Set([...this.always, ...(found ?? before?.kept ?? [])])].sort() };
    };
    const record = new pulumi.Stash(name, { input: decide() }, { parent: scope, dependsOn: [scope.provider] });
    this.kept = record.input.apply((stored?: Recorded) => stored?.kept ?? []);
  }

  keeps(object: Manifest): pulumi.Output<boolean> {
    const identity = identityOf(object);
    const kept = this.kept ?? pulumi.output<readonly string[]>([]);
    return kept.apply((found) => [...this.always, ...found].includes(identity));
  }

  /** Options for the object's resource. */
  retaining(object: Manifest): pulumi.CustomResourceOptions {
    if (this.always.includes(identityOf(object))) return { retainOnDelete: true };
    if (!this.kept) return {};
    const isKept = valueOf(this.keeps(object));
    const deciding = transforming(async ({ props, opts }) =>
      (await isKept) === false ? undefined : { props, opts: { ...opts, retainOnDelete: true } },
    );
    // If the decision fails, no answer comes, and the engine would wait for the transform for ever.
    return { ...deciding, dependsOn: once(isKept) };
  }
}

/** The identities of those that exist, and are not Seedbed's to delete. */
export async function foreignAmong(api: KubeApi, { direct, deferred, implied }: Objects): Promise<string[]> {
  const served = new Map<string, ReturnType<KubeApi["discover"]>>();
  const read = async (object: Manifest) => {
    const { apiVersion } = object;
    if (!served.has(apiVersion)) served.set(apiVersion, api.discover(apiVersion));
    const kinds = (await served.get(apiVersion)) ?? [];
    const resource = kinds.find(({ kind, name }) => kind === object.kind && !name.includes("/"));
    if (!resource) return undefined;
    const { name, namespace = "default" } = object.metadata;
    const collection = `${rootOf(apiVersion)}${resource.namespaced ? `/namespaces/${namespace}` : ""}/${resource.name}`;
    return api.rest.get<KubernetesObject>(`${collection}/${encodeURIComponent(name)}`);
  };
  const foreign: string[] = [];
  // In turn, so that an API that is down costs one timeout, and a long list does not flood one that is up.
  for (const object of [...direct, ...implied, ...deferred]) {
    const isKept = await read(object).then(
      (live) => live !== undefined && isForeign(live),
      (error: unknown) => {
        // Its kind may be served by a pod that does not run yet. Keeping it is the safe guess.
        if (error instanceof ApiError && deferred.includes(object)) return true;
        throw error;
      },
    );
    if (isKept) foreign.push(identityOf(object));
  }
  return foreign;
}
