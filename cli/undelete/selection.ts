/** Reads what belongs to a deleted object from a copy, and what the live shoot has in its place. */
import type { V1CustomResourceDefinition, V1PersistentVolume, V1Service } from "@kubernetes/client-node";
import type { DeletedObject } from "../../agent/copy/order";
import type { KubeApi } from "../../components/runtime/api";
import { type AnyObject, discoverAll, objectsOf, pathOf, preferred } from "../../components/runtime/discovery";
import { DEFINITIONS, resourceOf, type Served, storedFirst } from "../../components/runtime/discovery";
import { messageOf } from "../../components/runtime/rest";

export interface Old {
  readonly served: Served;
  readonly object: AnyObject;
}

/** All that the plan is made from. */
export interface Selection {
  readonly objects: readonly Old[];
  /** The copy's, by name. */
  readonly oldVolumes: ReadonlyMap<string, Old>;
  /** Kinds that the copy could not list, with the reason. */
  readonly unreadable: readonly string[];
  readonly liveKinds: readonly Served[];
  /** With those of the copy, whose CRDs may come back. */
  readonly kinds: readonly Served[];
  /** Those with the name of a selected object or of its owner, by `identify`. */
  readonly live: ReadonlyMap<string, AnyObject>;
  readonly liveVolumes: readonly V1PersistentVolume[];
  readonly liveServices: readonly V1Service[];
}

const groupOf = (apiVersion: string) => apiVersion.split("/").at(-2) ?? "";

export function identify({ apiVersion, kind, metadata }: Pick<AnyObject, "apiVersion" | "kind" | "metadata">): string {
  return [groupOf(apiVersion), kind, metadata.namespace, metadata.name].join("/");
}

/** An owner is in its dependent's namespace, or in none. */
export function ownersOf({ metadata: { ownerReferences = [], namespace } }: AnyObject, kinds: readonly Served[]) {
  return ownerReferences.map((reference) => {
    const { apiVersion, kind, name } = reference;
    const served = kinds.find((one) => one.kind === kind && one.group === groupOf(apiVersion));
    const metadata = { name, namespace: served?.namespaced === false ? undefined : namespace };
    return { reference, served, metadata, id: identify({ apiVersion, kind, metadata }) };
  });
}

/** Not worth listing among what is left out. */
const PASSING = ["events", "events.events.k8s.io"];

export async function select(copy: KubeApi, live: KubeApi, root: DeletedObject): Promise<Selection | undefined> {
  const [kinds, liveKinds] = await Promise.all([readableKinds(copy), discoverAll(live.rest)]);
  const served = kinds.find((one) => resourceOf(one) === resourceOf(root.served));
  const object = served && (await copy.rest.get<AnyObject>(pathOf(served, root)));
  if (!served || !object) return undefined;

  const scope = served.kind === "Namespace" ? root.name : root.namespace;
  const [candidates, unreadable] = [[] as Old[], [] as string[]];
  const contains = (old: Old) => isInside(old, object);
  for (const kind of kinds.filter((one) => (one.namespaced || !scope) && !PASSING.includes(resourceOf(one)))) {
    try {
      for await (const one of objectsOf(copy.rest, kind, scope)) {
        const old = { served: kind, object: one };
        if (contains(old) || one.metadata.ownerReferences || one.kind === "PersistentVolumeClaim") candidates.push(old);
      }
    } catch (error) {
      unreadable.push(`${resourceOf(kind)}: ${messageOf(error)}`);
    }
  }
  const objects = withDependents([{ served, object }, ...candidates.filter(contains)], candidates);
  const has = (kind: string) => objects.some((old) => old.object.kind === kind);
  const volumes = kinds.find(({ kind }) => kind === "PersistentVolume") as Served;
  const oldVolumes = new Map<string, Old>();
  if (has("PersistentVolumeClaim"))
    for await (const one of objectsOf(copy.rest, volumes))
      oldVolumes.set(one.metadata.name, { served: volumes, object: one });
  return {
    objects,
    oldVolumes,
    unreadable,
    liveKinds,
    kinds: [...liveKinds, ...kinds],
    live: await counterparts(live, liveKinds, objects, scope),
    liveVolumes: oldVolumes.size > 0 ? await live.list("PersistentVolume") : [],
    liveServices: has("Service") ? await live.list("Service") : [],
  };
}

async function readableKinds({ rest }: KubeApi): Promise<Served[]> {
  const definitions = await rest.list<V1CustomResourceDefinition>(DEFINITIONS);
  return preferred(storedFirst(await discoverAll(rest), definitions));
}

/** Whether it went with the root without being owned by it. */
function isInside({ served, object }: Old, root: AnyObject): boolean {
  if (root.kind === "Namespace") return object.metadata.namespace === root.metadata.name;
  return root.kind === "CustomResourceDefinition" && resourceOf(served) === root.metadata.name;
}

/** With all that they own, and the PVCs that they use, which a StatefulSet would otherwise replace with empty ones. */
function withDependents(roots: readonly Old[], candidates: readonly Old[]): Old[] {
  const owned = new Map<string | undefined, Old[]>();
  for (const old of candidates) {
    for (const { uid } of old.object.metadata.ownerReferences ?? []) {
      if (!owned.has(uid)) owned.set(uid, []);
      owned.get(uid)?.push(old);
    }
  }
  const claims = candidates.filter(({ object }) => object.kind === "PersistentVolumeClaim");
  const selected = new Map(roots.map((old) => [old.object.metadata.uid, old]));
  // The map grows while it is walked.
  for (const [uid, { object }] of selected) {
    const used = object.kind === "StatefulSet" ? claims.filter((claim) => isClaimOf(object, claim.object)) : [];
    for (const old of [...(owned.get(uid) ?? []), ...used]) selected.set(old.object.metadata.uid, old);
  }
  return [...selected.values()];
}

function isClaimOf({ metadata, spec }: AnyObject, { metadata: claim }: AnyObject): boolean {
  const { volumeClaimTemplates = [] } = spec as { volumeClaimTemplates?: AnyObject[] };
  const stems = volumeClaimTemplates.map((template) => `${template.metadata.name}-${metadata.name}`);
  return claim.namespace === metadata.namespace && stems.includes(claim.name.replace(/-\d+$/, ""));
}

async function counterparts({ rest }: KubeApi, kinds: readonly Served[], objects: readonly Old[], scope?: string) {
  const selected = new Set(objects.map(({ object }) => identify(object)));
  const found = new Map<string, AnyObject>();
  const resources = new Set(objects.map(({ served }) => resourceOf(served)));
  for (const served of preferred(kinds).filter((one) => resources.has(resourceOf(one))))
    for await (const one of objectsOf(rest, served, scope))
      if (selected.has(identify(one))) found.set(identify(one), one);
  for (const { id, served, metadata } of objects.flatMap(({ object }) => ownersOf(object, kinds))) {
    const owner = served && !selected.has(id) && (await rest.get<AnyObject>(pathOf(served, metadata)));
    selected.add(id);
    if (owner) found.set(id, owner);
  }
  return found;
}
