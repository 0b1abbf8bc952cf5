import type { KubernetesObject, V1PriorityClass } from "@kubernetes/client-node";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { PRIORITY_CLASSES, type PriorityClassName } from "../kubernetes/names";
import { KubeApi } from "../runtime/api";
import type { Component } from "../runtime/component";
import { type Gate, gateOn } from "../runtime/gate";
import { failure, isOffline } from "../runtime/mode";

/*
 * Priority classes are shared by every stack on a seed, and a destroy runs no code that could ask whether they are
 * still in use. So the seed's garbage collector counts their users: the classes belong to an empty ClusterRole, the
 * anchor, which belongs to the seed system and to each shoot's namespace. It goes with the last of them.
 */
const ANCHOR = "seedbed:seed-system";
export const CLASSES_PATH = "/apis/scheduling.k8s.io/v1/priorityclasses";

type OwnerReference = k8s.types.input.meta.v1.OwnerReference;

/** Keeps the seed's shared objects for as long as `holder` exists. Returns the reference by which they belong to the anchor. */
export function holdSeedSystem(
  scope: Component,
  holder: k8s.core.v1.Namespace | k8s.rbac.v1.ClusterRole,
): OwnerReference {
  const reference = {
    apiVersion: holder.apiVersion,
    kind: holder.kind,
    name: holder.metadata.name,
    uid: uidOf(holder),
  };
  const anchor = scope.add(
    k8s.rbac.v1.ClusterRolePatch,
    { metadata: { name: ANCHOR, ownerReferences: [reference] } },
    {
      retainOnDelete: true,
      // The provider compares the list by position, and would take other holders' entries for drift.
      ignoreChanges: ["metadata.ownerReferences"],
      replacementTrigger: reference.uid,
    },
  );
  return { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", name: ANCHOR, uid: uidOf(anchor) };
}

/** The name of the ClusterRole by which this stack's seed system holds the anchor. */
export function holderName(): string {
  return `${ANCHOR}:${pulumi.getProject()}:${pulumi.getStack()}`;
}

/** The other stacks that have a seed system on this seed, as `project/stack`. */
export async function otherHolders(api: KubeApi): Promise<string[]> {
  const anchor = await api.get<KubernetesObject>(`/apis/rbac.authorization.k8s.io/v1/clusterroles/${ANCHOR}`);
  const names = (anchor?.metadata?.ownerReferences ?? []).map(({ name }) => name);
  return names
    .filter((name) => name.startsWith(`${ANCHOR}:`) && name !== holderName())
    .map((name) => name.slice(ANCHOR.length + 1).replace(":", "/"));
}

/** Previewing a create, the provider reports no UID rather than an unknown one; the id is unknown then. */
function uidOf(
  object: k8s.core.v1.Namespace | k8s.rbac.v1.ClusterRole | k8s.rbac.v1.ClusterRolePatch,
): pulumi.Output<string> {
  return object.id.apply(() => object.metadata.uid);
}

/** The owners for a shared object: the anchor, or none for an object that someone else made, which is adopted and never deleted. */
export function ownersOf(
  scope: Component,
  path: string,
  anchor: OwnerReference,
  value?: number,
): pulumi.Input<OwnerReference[] | undefined> {
  if (!scope.connection || isOffline()) return [anchor];
  const ours = scope.connection.apply(async (connection) => {
    const live = await (await KubeApi.connect(connection)).get<KubernetesObject & Partial<V1PriorityClass>>(path);
    if (live && live.value !== value) {
      throw failure(
        `seed.system.enabled: the seed already has priority class ${live.metadata?.name} with value ${live.value}, not ${value}, and a value ` +
          "cannot change; delete that class, or set seed.system.enabled: false to use the seed's classes as they are",
        scope,
      );
    }
    return !live || (live.metadata?.ownerReferences ?? []).some(({ name }) => name === ANCHOR);
  });
  return pulumi.unsecret(ours).apply((owned) => (owned ? [anchor] : undefined));
}

/** Says which class that control planes name is not on the seed, and what to do. */
export async function missingPriorityClass(seed: Pick<KubeApi, "get">): Promise<string | undefined> {
  const needed: PriorityClassName[] = ["gardener-system-500", "gardener-system-300"];
  for (const name of needed) {
    if (await seed.get(`${CLASSES_PATH}/${name}`)) continue;
    return (
      `the seed has no priority class ${name} (${PRIORITY_CLASSES[name]}); ` +
      "set seed.system.enabled: true in one stack on this seed, or create a SeedSystem, and deploy that first. " +
      "If the seed is new or was emptied, run `pulumi up --refresh`"
    );
  }
  return undefined;
}

/** Fails at once where a control plane's pods would otherwise be refused for minutes. */
export function requirePriorityClasses(scope: Component, after: Gate): Gate {
  return gateOn(after, scope.connection, async (api) => {
    const missing = await missingPriorityClass(api);
    if (missing) throw failure(`seed.system.enabled: ${missing}`, scope);
  });
}
