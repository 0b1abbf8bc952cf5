import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { SYSTEM_ANCHOR as ANCHOR } from "../kubernetes/names";
import type { Component } from "../runtime/component";

/*
 * Priority classes are shared by every stack on a seed, and a destroy runs no code that could ask whether they are
 * still in use. So the seed's garbage collector counts their users: the classes belong to an empty ClusterRole, the
 * anchor, which belongs to the seed system and to each shoot's namespace. It goes with the last of them.
 */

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

/** Previewing a create, the provider reports no UID rather than an unknown one; the id is unknown then. */
function uidOf(
  object: k8s.core.v1.Namespace | k8s.rbac.v1.ClusterRole | k8s.rbac.v1.ClusterRolePatch,
): pulumi.Output<string> {
  return object.id.apply(() => object.metadata.uid);
}

/** The owners for a shared object: the anchor, or none for an object that someone else made, which is adopted and never deleted. */
export function ownersOf(
  scope: Component,
  kind: "Namespace" | "PriorityClass",
  name: string,
  anchor: OwnerReference,
): pulumi.Output<OwnerReference[] | undefined> {
  const isOurs = scope.cluster.read(async (seed) => {
    const live = await seed.get(kind, { name });
    return !live || (live.metadata?.ownerReferences ?? []).some((owner) => owner.name === ANCHOR);
  }, true);
  return isOurs.apply((owned) => (owned ? [anchor] : undefined));
}
