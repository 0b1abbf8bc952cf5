/** The kinds that Seedbed reads or writes itself, and where an API server has them. */
import type * as k8s from "@kubernetes/client-node";

/** machine-controller's objects, as far as Seedbed reads them. */
interface MachineSpec {
  /** Of the node. */
  readonly metadata?: k8s.V1ObjectMeta;
  readonly providerSpec?: { readonly value?: { readonly cloudProviderSpec?: Readonly<Record<string, unknown>> } };
}

export interface MachineDeployment {
  readonly metadata: k8s.V1ObjectMeta;
  readonly spec: {
    readonly replicas?: number;
    readonly selector: { readonly matchLabels?: Record<string, string> };
    readonly template?: { readonly spec?: MachineSpec };
  };
  readonly status?: Partial<
    Record<"observedGeneration" | "replicas" | "updatedReplicas" | "availableReplicas", number>
  >;
}

export interface Machine {
  readonly metadata: k8s.V1ObjectMeta;
  readonly status?: { readonly errorMessage?: string; readonly nodeRef?: { readonly name: string } };
}

/** `T` is the type of its objects. */
function servedBy<T>(apiVersion: string): { readonly apiVersion: string; readonly type?: T } {
  return { apiVersion };
}

const RESOURCES = {
  ConfigMap: servedBy<k8s.V1ConfigMap>("v1"),
  Endpoints: servedBy<k8s.V1Endpoints>("v1"),
  Event: servedBy<k8s.CoreV1Event>("v1"),
  Namespace: servedBy<k8s.V1Namespace>("v1"),
  Node: servedBy<k8s.V1Node>("v1"),
  PersistentVolume: servedBy<k8s.V1PersistentVolume>("v1"),
  PersistentVolumeClaim: servedBy<k8s.V1PersistentVolumeClaim>("v1"),
  Pod: servedBy<k8s.V1Pod>("v1"),
  Secret: servedBy<k8s.V1Secret>("v1"),
  ServiceAccount: servedBy<k8s.V1ServiceAccount>("v1"),
  Service: servedBy<k8s.V1Service>("v1"),
  MutatingWebhookConfiguration: servedBy<k8s.V1MutatingWebhookConfiguration>("admissionregistration.k8s.io/v1"),
  ValidatingWebhookConfiguration: servedBy<k8s.V1ValidatingWebhookConfiguration>("admissionregistration.k8s.io/v1"),
  DaemonSet: servedBy<k8s.V1DaemonSet>("apps/v1"),
  Deployment: servedBy<k8s.V1Deployment>("apps/v1"),
  StatefulSet: servedBy<k8s.V1StatefulSet>("apps/v1"),
  SelfSubjectAccessReview: servedBy<k8s.V1SelfSubjectAccessReview>("authorization.k8s.io/v1"),
  SubjectAccessReview: servedBy<k8s.V1SubjectAccessReview>("authorization.k8s.io/v1"),
  CronJob: servedBy<k8s.V1CronJob>("batch/v1"),
  Job: servedBy<k8s.V1Job>("batch/v1"),
  CertificateSigningRequest: servedBy<k8s.V1CertificateSigningRequest>("certificates.k8s.io/v1"),
  Machine: servedBy<Machine>("cluster.k8s.io/v1alpha1"),
  MachineDeployment: servedBy<MachineDeployment>("cluster.k8s.io/v1alpha1"),
  Lease: servedBy<k8s.V1Lease>("coordination.k8s.io/v1"),
  EndpointSlice: servedBy<k8s.V1EndpointSlice>("discovery.k8s.io/v1"),
  NetworkPolicy: servedBy<k8s.V1NetworkPolicy>("networking.k8s.io/v1"),
  ServiceCIDR: servedBy<k8s.V1ServiceCIDR>("networking.k8s.io/v1"),
  OperatingSystemConfig: servedBy<k8s.KubernetesObject>("operatingsystemmanager.k8c.io/v1alpha1"),
  PodDisruptionBudget: servedBy<k8s.V1PodDisruptionBudget>("policy/v1"),
  ClusterRole: servedBy<k8s.V1ClusterRole>("rbac.authorization.k8s.io/v1"),
  ClusterRoleBinding: servedBy<k8s.V1ClusterRoleBinding>("rbac.authorization.k8s.io/v1"),
  RoleBinding: servedBy<k8s.V1RoleBinding>("rbac.authorization.k8s.io/v1"),
  PriorityClass: servedBy<k8s.V1PriorityClass>("scheduling.k8s.io/v1"),
  CSIDriver: servedBy<k8s.V1CSIDriver>("storage.k8s.io/v1"),
  StorageClass: servedBy<k8s.V1StorageClass>("storage.k8s.io/v1"),
};

export type Kind = keyof typeof RESOURCES;
export type ObjectOf<K extends Kind> = NonNullable<(typeof RESOURCES)[K]["type"]>;

/** An object's `metadata` is one. */
export interface Ref {
  readonly namespace?: string;
  readonly name?: string;
}

/** As the API server's discovery has it for its own kinds, and for most others. */
export function pluralOf(kind: string): string {
  if (kind === "Endpoints") return "endpoints";
  return `${kind
    .toLowerCase()
    .replace(/([^aeiou])y$/, "$1ie")
    .replace(/(s|x|z|ch|sh)$/, "$1e")}s`;
}

export const rootOf = (apiVersion: string): string => `/${apiVersion === "v1" ? "api" : "apis"}/${apiVersion}`;

export function collectionPath(kind: Kind, namespace?: string): string {
  return `${rootOf(RESOURCES[kind].apiVersion)}${namespace ? `/namespaces/${namespace}` : ""}/${pluralOf(kind)}`;
}

/** Without a name the path would be the collection's, and a deletion would take all of it. */
export function objectPath(kind: Kind, { namespace, name }: Ref): string {
  if (!name) throw new Error(`a ${kind} has no name`);
  return `${collectionPath(kind, namespace)}/${name}`;
}
