/** The stable kinds of every supported minor, by API version. One with a `!` has no namespace. */
const KINDS: Readonly<Record<string, string>> = {
  v1:
    "ConfigMap Endpoints LimitRange Namespace! Node! PersistentVolume! PersistentVolumeClaim Pod PodTemplate " +
    "ReplicationController ResourceQuota Secret Service ServiceAccount",
  "admissionregistration.k8s.io/v1": "MutatingWebhookConfiguration! ValidatingWebhookConfiguration!",
  "apiextensions.k8s.io/v1": "CustomResourceDefinition!",
  "apiregistration.k8s.io/v1": "APIService!",
  "apps/v1": "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet",
  "autoscaling/v2": "HorizontalPodAutoscaler",
  "autoscaling/v1": "HorizontalPodAutoscaler",
  "batch/v1": "CronJob Job",
  "certificates.k8s.io/v1": "CertificateSigningRequest!",
  "coordination.k8s.io/v1": "Lease",
  "discovery.k8s.io/v1": "EndpointSlice",
  "flowcontrol.apiserver.k8s.io/v1": "FlowSchema! PriorityLevelConfiguration!",
  "networking.k8s.io/v1": "Ingress IngressClass! NetworkPolicy",
  "node.k8s.io/v1": "RuntimeClass!",
  "policy/v1": "PodDisruptionBudget",
  "rbac.authorization.k8s.io/v1": "ClusterRole! ClusterRoleBinding! Role RoleBinding",
  "scheduling.k8s.io/v1": "PriorityClass!",
  "storage.k8s.io/v1": "CSIDriver! CSINode! CSIStorageCapacity StorageClass! VolumeAttachment!",
};

/** More kinds without a namespace, whose API versions vary: Kubernetes' newer ones, and those that Seedbed's addons make. */
const ALSO_CLUSTER_SCOPED =
  /^(admissionregistration\.k8s\.io\/|storage\.k8s\.io\/VolumeAttributesClass$|cert-manager\.io\/ClusterIssuer$|gateway\.networking\.k8s\.io\/GatewayClass$)/;

interface Typed {
  readonly apiVersion: string;
  readonly kind: string;
}

const groupIn = (apiVersion: string) => apiVersion.slice(0, Math.max(apiVersion.indexOf("/"), 0));
const BUILT_IN_GROUPS = ["extensions", ...Object.keys(KINDS).map(groupIn)];

const versionsWith = (...names: string[]) =>
  Object.keys(KINDS).filter((version) => KINDS[version]?.split(" ").some((name) => names.includes(name)));

export const stableKinds = (): Typed[] =>
  Object.entries(KINDS).flatMap(([apiVersion, kinds]) =>
    kinds.split(" ").map((kind) => ({ apiVersion, kind: kind.replace("!", "") })),
  );

export function isClusterScoped({ apiVersion, kind }: Typed): boolean {
  const group = groupIn(apiVersion);
  return versionsWith(`${kind}!`).map(groupIn).includes(group) || ALSO_CLUSTER_SCOPED.test(`${group}/${kind}`);
}

const ANY_VERSION = ["v1", "v2"].flatMap((major) =>
  ["", "alpha1", "alpha2", "alpha3", "beta1", "beta2", "beta3"].map((stage) => major + stage),
);

/** The versions, without their group, in which a supported minor may have taken an object of this kind. */
export function versionsOf({ apiVersion, kind }: Typed): string[] {
  const group = groupIn(apiVersion);
  const stable = versionsWith(kind, `${kind}!`).filter((version) => groupIn(version) === group);
  if (stable.length === 0 || group === "flowcontrol.apiserver.k8s.io") return ANY_VERSION;
  return stable.map((version) => version.replace(/.*\//, ""));
}

/** The last beta versions of kinds that are not in `KINDS`, with the minor that drops each. */
const DROPPED: Readonly<Record<string, number>> = {
  "authentication.k8s.io/v1beta1 SelfSubjectReview": 33,
  "admissionregistration.k8s.io/v1beta1 ValidatingAdmissionPolicy": 34,
  "admissionregistration.k8s.io/v1beta1 ValidatingAdmissionPolicyBinding": 34,
  "networking.k8s.io/v1beta1 IPAddress": 37,
  "networking.k8s.io/v1beta1 ServiceCIDR": 37,
  "storage.k8s.io/v1beta1 VolumeAttributesClass": 37,
};

/** Why Kubernetes of this minor cannot take the object, as far as that is known without a cluster. */
export function notServed({ apiVersion, kind }: Typed, minor: number): string | undefined {
  if (minor >= (DROPPED[`${apiVersion} ${kind}`] ?? Infinity))
    return `is not served as ${apiVersion} by Kubernetes 1.${minor}; write it for ${groupIn(apiVersion)}/v1`;
  if (!BUILT_IN_GROUPS.includes(groupIn(apiVersion))) return undefined;
  if (kind === "PodSecurityPolicy") return "was removed in Kubernetes 1.25; use the shoot's podSecurity";
  const served = versionsWith(kind, `${kind}!`);
  const isLastBeta = apiVersion === "flowcontrol.apiserver.k8s.io/v1beta3" && minor < 32;
  if (served.length === 0 || served.includes(apiVersion) || isLastBeta) return undefined;
  return `is not served as ${apiVersion} by Kubernetes 1.${minor}; write it for ${served[0]}`;
}

/** The core group's resources that can be encrypted. */
export const CORE_RESOURCES = (KINDS.v1 ?? "")
  .toLowerCase()
  .split(/!? /)
  .map((kind) => kind.replace(/s?$/, "s"))
  .concat("events");
