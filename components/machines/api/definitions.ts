/** Names and subresources as in machine-controller v1.66.2 and operating-system-manager v1.11.3. */
import type { types } from "@pulumi/kubernetes";
import { MACHINE_GROUP, OSM_GROUP } from "../names";

type Version = types.input.apiextensions.v1.CustomResourceDefinitionVersion;

/** The webhooks validate these objects, so one definition serves every release. */
const ANYTHING = { type: "object", "x-kubernetes-preserve-unknown-fields": true };

const column = (name: string, type: string, jsonPath: string) => ({ name, type, jsonPath });
const AGE = column("Age", "date", ".metadata.creationTimestamp");
const KUBELET = (spec: string) => column("Kubelet", "string", `${spec}.versions.kubelet`);

const SCALABLE: Partial<Version> = {
  subresources: { status: {}, scale: { specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.replicas" } },
  additionalPrinterColumns: [
    column("Replicas", "integer", ".spec.replicas"),
    column("Available", "integer", ".status.availableReplicas"),
    KUBELET(".spec.template.spec"),
    AGE,
  ],
};

/** No status subresource: machine-controller writes a Machine's status with a plain update. */
const MACHINE: Partial<Version> = {
  additionalPrinterColumns: [
    column("Node", "string", ".status.nodeRef.name"),
    KUBELET(".spec"),
    column("Error", "string", ".status.errorReason"),
    AGE,
  ],
};

function definition(group: string, kind: string, shortName: string, version: Partial<Version> = {}) {
  const plural = `${kind.toLowerCase()}s`;
  // The API server takes a group under k8s.io only with this annotation.
  const annotations = group.endsWith(".k8s.io")
    ? { "api-approved.kubernetes.io": "unapproved, legacy API" }
    : undefined;
  return {
    metadata: { name: `${plural}.${group}`, annotations },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase(), shortNames: [shortName] },
      versions: [{ name: "v1alpha1", served: true, storage: true, schema: { openAPIV3Schema: ANYTHING }, ...version }],
    },
  };
}

export const DEFINITIONS = [
  definition(MACHINE_GROUP, "Machine", "ma", MACHINE),
  definition(MACHINE_GROUP, "MachineSet", "ms", SCALABLE),
  definition(MACHINE_GROUP, "MachineDeployment", "md", SCALABLE),
  definition(OSM_GROUP, "OperatingSystemProfile", "osp"),
  definition(OSM_GROUP, "OperatingSystemConfig", "osc"),
];
