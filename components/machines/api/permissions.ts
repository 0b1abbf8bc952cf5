/** Checked against the manifests of machine-controller v1.66.2, operating-system-manager v1.11.3 and cluster-autoscaler's chart 9.56.0. */
import { READ } from "../../kubernetes/names";
import { type Rule, rule } from "../../runtime/rbac";
import { MACHINE_GROUP, MACHINE_KINDS, MACHINE_NAMESPACE, OSM_GROUP } from "../names";

export const CLOUD_INIT_NAMESPACE = "cloud-init-settings";

/** What one user of the shoot may do. */
export interface Permissions {
  readonly cluster: Rule[];
  readonly namespaces: Readonly<Record<string, Rule[]>>;
}

const MANAGE = [...READ, "create", "update", "patch", "delete"];

const EVENTS = rule("", ["events"], ["create", "patch"]);
const LEASES = rule("coordination.k8s.io", ["leases"], ["get", "create", "update"]);

export const MACHINE_CONTROLLER_PERMISSIONS: Permissions = {
  cluster: [
    rule(MACHINE_GROUP, MACHINE_KINDS, MANAGE),
    rule(
      MACHINE_GROUP,
      ["machinesets/status", "machinedeployments/status", ...MACHINE_KINDS.map((kind) => `${kind}/finalizers`)],
      ["update", "patch"],
    ),
    rule("apiextensions.k8s.io", ["customresourcedefinitions"], READ),
    rule("", ["nodes"], [...READ, "update", "patch", "delete"]),
    rule("", ["pods"], ["get", "list", "delete"]),
    rule("", ["pods/eviction"], ["create"]),
    // It caches these for the whole cluster.
    rule("", ["secrets", "configmaps", "persistentvolumes", "persistentvolumeclaims"], READ),
    rule("storage.k8s.io", ["volumeattachments"], READ),
    rule("certificates.k8s.io", ["certificatesigningrequests"], READ),
    rule("certificates.k8s.io", ["certificatesigningrequests/approval"], ["update"]),
    rule("certificates.k8s.io", ["signers"], ["approve"], ["kubernetes.io/kubelet-serving"]),
    EVENTS,
  ],
  namespaces: { [MACHINE_NAMESPACE]: [LEASES, rule("", ["secrets", "configmaps"], ["create", "update"])] },
};

export const OSM_PERMISSIONS: Permissions = {
  cluster: [
    rule(OSM_GROUP, ["operatingsystemprofiles", "operatingsystemconfigs"], MANAGE),
    rule(MACHINE_GROUP, ["machinedeployments"], [...READ, "update", "patch"]),
    rule("", ["secrets", "configmaps"], READ),
  ],
  namespaces: {
    // The Secrets here are bootstrap tokens.
    [MACHINE_NAMESPACE]: [LEASES, EVENTS, rule("", ["secrets", "configmaps"], ["create", "update"])],
    [CLOUD_INIT_NAMESPACE]: [rule("", ["secrets"], ["create", "update", "delete"])],
  },
};

export const AUTOSCALER_PERMISSIONS: Permissions = {
  cluster: [
    rule(MACHINE_GROUP, MACHINE_KINDS, [...READ, "update", "patch"]),
    rule(MACHINE_GROUP, ["machinedeployments/scale", "machinesets/scale"], ["get", "update", "patch"]),
    rule("", ["nodes"], [...READ, "update"]),
    rule("", ["pods/eviction"], ["create"]),
    rule("", ["pods/status"], ["update"]),
    rule(
      "",
      [
        "namespaces",
        "pods",
        "podtemplates",
        "services",
        "replicationcontrollers",
        "persistentvolumes",
        "persistentvolumeclaims",
      ],
      READ,
    ),
    rule("apps", ["daemonsets", "replicasets", "statefulsets"], READ),
    rule("batch", ["jobs", "cronjobs"], READ),
    rule("policy", ["poddisruptionbudgets"], READ),
    rule(
      "storage.k8s.io",
      ["storageclasses", "csinodes", "csidrivers", "csistoragecapacities", "volumeattachments"],
      READ,
    ),
    rule("resource.k8s.io", ["deviceclasses", "resourceclaims", "resourceslices"], READ),
    EVENTS,
  ],
  namespaces: {
    [MACHINE_NAMESPACE]: [
      LEASES,
      rule("", ["configmaps"], [...READ, "create"]),
      rule("", ["configmaps"], ["update", "delete"], ["cluster-autoscaler-status"]),
    ],
  },
};
