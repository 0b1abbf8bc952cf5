import type { Flags } from "../kubernetes/flags";
import type { PinnedImage } from "../kubernetes/images";
import type { Cluster, Credentials, Variables } from "./cloud";

/** Where a process finds its `files`. */
export const FILES = "/etc/cloud";
/** Where a process on the seed finds the kubeconfig for its shoot. */
export const KEYS = "/etc/kubernetes/shoot";
export const KUBECONFIG = `${KEYS}/kubeconfig`;
export const CSI_SOCKET = "/csi/csi.sock";
export const CSI_ENDPOINT = `unix://${CSI_SOCKET}`;

/** Verbs by resource. One outside the core group is written `storage.k8s.io:csinodes`. */
export type Permissions = Readonly<Record<string, readonly string[]>>;

/** One of a cloud's programs. */
export interface Process {
  readonly image: PinnedImage;
  /** Default: the image's entrypoint. */
  readonly command?: readonly string[];
  /** Passed as they are, so that `$(NAME)` is expanded. Never text from the config. */
  readonly args?: readonly string[];
  readonly flags?: Flags;
  readonly variables?: Variables;
  /** The key of the credential that each variable holds. */
  readonly secretVariables?: Readonly<Record<string, string>>;
  /** By name. They are kept in a Secret. */
  readonly files?: Readonly<Record<string, (credentials: Credentials) => string>>;
  /** What it may do in the whole shoot, beyond what every process of its kind may. */
  readonly permissions?: Permissions;
  /** The same, in `kube-system` alone. */
  readonly systemPermissions?: Permissions;
}

export interface ControllerManager extends Process {
  /** It is not built on k8s.io/cloud-provider: it takes none of the serving flags, and answers probes over plain HTTP. */
  readonly independent?: boolean;
  /** Controllers of its own to run, beside those for nodes, load balancers and routes. */
  readonly moreControllers?: readonly string[];
}

export interface StorageController extends Process {
  /** Takes the place of the provisioner's flags of the same name. */
  readonly provisionerFlags?: Flags;
  /** A second process with the same files. It cannot elect a leader from the seed, so only one pod ever runs. */
  readonly syncer?: Process & { readonly metricsPort: number };
}

export interface NodePlugin extends Process {
  /** Of the DaemonSet. Default `csi-driver-node`. */
  readonly name?: string;
  /** The variable that holds the node's name. Default `KUBE_NODE_NAME`. */
  readonly nodeNameVariable?: string;
  /** The node's directories by path in the container, beside the kubelet's and `/dev`. */
  readonly hostPaths?: Readonly<Record<string, string>>;
  /** A command that runs first, in the same image. */
  readonly prepare?: readonly string[];
}

export interface ChartImage {
  readonly repository: string;
  readonly tag: string;
}

/** The makers' chart, where it can install the node plugin alone. */
export interface NodeChart {
  readonly source: { readonly repository: string; readonly chart: string; readonly version: string };
  readonly image: PinnedImage;
  values(
    images: Readonly<Record<"driver" | "registrar" | "livenessProbe", ChartImage>>,
    pullSecrets: readonly string[],
  ): Record<string, unknown>;
}

export interface StorageClass {
  readonly name: string;
  readonly parameters?: Variables;
  /** Keep a volume when its PVC is deleted. Default false. */
  readonly retain?: boolean;
}

export interface Storage<Settings> {
  /** The CSI driver's name. */
  readonly driver: string;
  /** Of the CSIDriver object. */
  readonly spec: { readonly podInfoOnMount: boolean; readonly fsGroupPolicy?: "File" };
  /** For a driver that needs a credential inside the shoot: the keys of its own. Its controller then runs there too. */
  readonly credentials?: readonly string[];
  /** What the driver expects in `kube-system`. */
  readonly configMaps?: Readonly<Record<string, Readonly<Record<string, string>>>>;
  /** The first is the default. */
  classes(settings: Partial<Settings>): readonly StorageClass[];
  controller(settings: Settings, cluster: Cluster): StorageController;
  node(settings: Settings): NodePlugin | NodeChart;
}
