import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { Component } from "../../../runtime/component";

export const GROUP = "crd.projectcalico.org";

/** Every kind of that group in Calico v3.31.6, by scope. */
const KINDS = {
  Cluster: [
    "BGPConfiguration", "BGPFilter", "BGPPeer", "BlockAffinity", "CalicoNodeStatus", "ClusterInformation", "FelixConfiguration",
    "GlobalNetworkPolicy", "GlobalNetworkSet", "HostEndpoint", "IPAMBlock", "IPAMConfig", "IPAMHandle", "IPPool", "IPReservation",
    "KubeControllersConfiguration", "StagedGlobalNetworkPolicy", "Tier",
  ],
  Namespaced: ["NetworkPolicy", "NetworkSet", "StagedKubernetesNetworkPolicy", "StagedNetworkPolicy"],
} as const;

export type Kind = (typeof KINDS)[keyof typeof KINDS][number];

export function pluralOf(kind: Kind): string {
  return `${kind.toLowerCase().replace(/y$/, "ie").replace(/s$/, "se")}s`;
}

/**
 * Calico's pods come after kinds that are served. The wait also saves time: the provider reads the API's whole schema again after
 * a CRD, and does so once for all that are being made together.
 */
const ESTABLISHED = { "pulumi.com/waitFor": "condition=Established" };

/** The API checks no field of these: Calico's clients do, and only they are meant to write them. */
export function addKinds(scope: Component): pulumi.Resource[] {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return Object.entries(KINDS).flatMap(([reach, kinds]) => kinds.map((kind) => scope.add(k8s.apiextensions.v1.CustomResourceDefinition, {
    metadata: { name: `${pluralOf(kind)}.${GROUP}`, annotations: ESTABLISHED },
    spec: { group: GROUP, scope: reach, names: { kind, plural: pluralOf(kind) }, versions: [{ name: "v1", served: true, storage: true, schema }] },
  })));
}
