/** Gardener's priority classes, so that a seed can be shared with it. */
export const PRIORITY_CLASSES = {
  "gardener-system-900": 999998900,
  "gardener-system-800": 999998800,
  "gardener-system-700": 999998700,
  "gardener-system-600": 999998600,
  "gardener-system-500": 999998500,
  "gardener-system-400": 999998400,
  "gardener-system-300": 999998300,
  "gardener-system-200": 999998200,
  "gardener-system-100": 999998100,
  "gardener-reserve-excess-capacity": -5,
} as const;
export type PriorityClassName = keyof typeof PRIORITY_CLASSES;

export type Labels = Readonly<Record<string, string>>;

export const ZONE_LABEL = "topology.kubernetes.io/zone";

/** Names both the API server's Deployment and the Service in front of it. */
export const API_SERVER = "kube-apiserver";

export const CONTROL_PLANE_ROLE: Labels = { "gardener.cloud/role": "controlplane" };

/** The selectors of the core components' pods. */
export const SELECTORS = {
  etcd: { app: "etcd", role: "main" },
  apiServer: { app: "kubernetes", role: "apiserver" },
  controllerManager: { app: "kubernetes", role: "controller-manager" },
  scheduler: { app: "kubernetes", role: "scheduler" },
} as const satisfies Record<string, Labels>;

/** A path through the namespace's network policies, which a pod opens by carrying its label. */
export type NetworkPath =
  | "to-dns"
  | "to-shoot-apiserver"
  | "from-shoot-apiserver"
  | "to-etcd"
  | "to-public-networks"
  | "to-private-networks"
  | "from-prometheus";

export function networkLabels(...paths: readonly NetworkPath[]): Labels {
  return Object.fromEntries(paths.map((path) => [`networking.gardener.cloud/${path}`, "allowed"]));
}

export function defaultShootNamespace(stack: string, shoot: string): string {
  return `shoot--${stack}--${shoot}`;
}

/** Every name under which pods resolve a Service. */
export function serviceNames(service: string, namespace: string, domain = "cluster.local"): string[] {
  return [service, `${service}.${namespace}`, `${service}.${namespace}.svc`, `${service}.${namespace}.svc.${domain}`];
}

/** What the tunnel's two ends must agree on. */
export const TUNNEL = {
  serverUser: "system:konnectivity-server",
  audience: "system:konnectivity-server",
  agentServiceAccount: "konnectivity-agent",
} as const;

/** The user as which the API server calls kubelets. */
export const KUBELET_CLIENT_USER = "system:kube-apiserver:kubelet";

/** On API server pods, the Kubernetes version that they run. */
export const VERSION_LABEL = "app.kubernetes.io/version";

/** For each role of `seedbed kubeconfig`: its key under `access`, and the group of its credentials, which also names the binding. */
export const ROLES = {
  admin: { holders: "admins", group: "seedbed:admins", clusterRole: "cluster-admin" },
  edit: { holders: "editors", group: "seedbed:editors", clusterRole: "edit" },
  view: { holders: "viewers", group: "seedbed:viewers", clusterRole: "view" },
} as const;

/** The group of the stack's own kubeconfig. Kubernetes authorizes it for everything, and signs no certificate for it. */
export const OWNER_GROUP = "system:masters";

/** Names the admission policy that keeps a cloud's credential on the seed, and its binding. */
export const CREDENTIAL_GUARD = "seedbed-credential-guard";

/** The empty ClusterRole to which the objects belong that all stacks on a seed share. */
export const SYSTEM_ANCHOR = "seedbed:seed-system";

/** The RBAC verbs that change nothing. */
export const READ = ["get", "list", "watch"];

/** On a pool's MachineDeployment and machines. Its value is the pool's name. */
export const POOL_LABEL = "seedbed.io/pool";

const NAMES_SHOWN = 10;

/** For a message, however many there are. */
export function listed(names: readonly string[]): string {
  return (
    names.slice(0, NAMES_SHOWN).join(", ") +
    (names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "")
  );
}

/** The Lease in a shoot's namespace that each pass of `seedbed reconcile` renews. */
export const RECONCILED = "seedbed-reconciled";
/** The variable that tells a pass in a Reconciler where its pods are. */
export const RECONCILER_NAMESPACE = "SEEDBED_RECONCILER_NAMESPACE";

/** On the bindings and the record of a short-lived credential. Its value is the credential's id. */
export const CREDENTIAL_LABEL = "seedbed.io/credential";
