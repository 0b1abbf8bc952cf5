export const MACHINE_GROUP = "cluster.k8s.io";
export const MACHINE_API_VERSION = `${MACHINE_GROUP}/v1alpha1`;
export const OSM_GROUP = "operatingsystemmanager.k8c.io";

/** Where machines and profiles live inside the shoot. */
export const MACHINE_NAMESPACE = "kube-system";

/** Each names a Deployment, its container and, where it has one, its user in the shoot. */
export const MACHINE_CONTROLLER = "machine-controller";
export const MACHINE_WEBHOOK = "machine-controller-webhook";
export const OSM = "operating-system-manager";
export const OSM_WEBHOOK = "operating-system-manager-webhook";
export const AUTOSCALER = "cluster-autoscaler";

export const KUBECONFIG_FOLDER = "/etc/kubernetes/kubeconfig";
export const KUBECONFIG = `${KUBECONFIG_FOLDER}/kubeconfig`;

/** On a Node, makes machine-controller delete its machine without draining it. */
export const SKIP_EVICTION = "kubermatic.io/skip-eviction";

/** A webhook's host as the API server dials it. The seed's own DNS domain is left to the search path. */
export function webhookHost(service: string, namespace: string): string {
  return `${service}.${namespace}.svc`;
}

/** Owners before what they own. */
export const MACHINE_KINDS = ["machinedeployments", "machinesets", "machines"];
