import type * as pulumi from "@pulumi/pulumi";
import { pluralOf } from "../../../kubernetes/resources";
import type { Component } from "../../../runtime/component";
import { addDefinitions } from "../../../runtime/definitions";

export const GROUP = "crd.projectcalico.org";

/** Every kind of that group in Calico v3.31.7, by scope. */
const KINDS = {
  Cluster: [
    "BGPConfiguration",
    "BGPFilter",
    "BGPPeer",
    "BlockAffinity",
    "CalicoNodeStatus",
    "ClusterInformation",
    "FelixConfiguration",
    "GlobalNetworkPolicy",
    "GlobalNetworkSet",
    "HostEndpoint",
    "IPAMBlock",
    "IPAMConfig",
    "IPAMHandle",
    "IPPool",
    "IPReservation",
    "KubeControllersConfiguration",
    "StagedGlobalNetworkPolicy",
    "Tier",
  ],
  Namespaced: ["NetworkPolicy", "NetworkSet", "StagedKubernetesNetworkPolicy", "StagedNetworkPolicy"],
} as const;

export type CalicoKind = (typeof KINDS)[keyof typeof KINDS][number];

export const ALL_KINDS: readonly CalicoKind[] = Object.values(KINDS).flat().sort();

/** The API checks no field of these: Calico's clients do, and only they are meant to write them. */
export function addKinds(scope: Component): pulumi.Resource[] {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return addDefinitions(
    scope,
    Object.entries(KINDS).flatMap(([reach, kinds]) =>
      kinds.map((kind) => ({
        metadata: { name: `${pluralOf(kind)}.${GROUP}` },
        spec: {
          group: GROUP,
          scope: reach,
          names: { kind, plural: pluralOf(kind) },
          versions: [{ name: "v1", served: true, storage: true, schema }],
        },
      })),
    ),
    // Deleting a CRD deletes its objects, among them the user's own policies.
    { retainOnDelete: true },
  );
}
