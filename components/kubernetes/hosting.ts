import type { V1Toleration } from "@kubernetes/client-node";
import type { types } from "@pulumi/kubernetes";
import { literal } from "./flags";
import type { ImageSettings } from "./images";
import { secondsOf } from "./units";

export interface Resources {
  readonly requests?: Readonly<Record<string, string>>;
  readonly limits?: Readonly<Record<string, string>>;
}

/** The settings that every pod of one shoot shares, on the seed or inside the shoot. */
export interface PodSettings extends ImageSettings {
  /** Names of Secrets, in the pod's own namespace, that images are pulled with. */
  readonly pullSecrets?: readonly string[];
  /** Replaces a container's whole resources block, by container name. */
  readonly resources?: Readonly<Partial<Record<string, Resources>>>;
  /** Put on every pod, so that a change restarts them all. */
  readonly podAnnotations?: Readonly<Record<string, string>>;
}

export interface Placement {
  readonly nodeSelector?: Readonly<Record<string, string>>;
  readonly tolerations?: readonly V1Toleration[];
}

/** Where and how a control plane's pods run on the seed. */
export interface Hosting extends PodSettings {
  /** The control plane's namespace on the seed. It must exist. */
  readonly namespace: string;
  /** What the pods are spread across. Default `none`: one replica each. */
  readonly highAvailability?: "none" | "node" | "zone";
  /** The seed's zones; with `zone`, pods stay inside them. */
  readonly zones?: readonly string[];
  /** Which of the seed's nodes the pods run on. Default: any without a taint. */
  readonly placement?: Placement;
  /** Put on its workloads and pods, beside their own. */
  readonly labels?: Readonly<Record<string, string>>;
  /** Likewise. */
  readonly annotations?: Readonly<Record<string, string>>;
  /** How many pods a Deployment runs while the shoot is awake, by its name. */
  readonly replicaCounts?: Readonly<Partial<Record<string, number>>>;
  /** How long a pod that is merely slow may take to turn ready. Default `10m`. */
  readonly rolloutTimeout?: string;
  /** Scales every workload to zero. Default false. */
  readonly hibernated?: boolean;
  /** Has the programs collect their garbage more often. Default: only those that no request waits for. */
  readonly saveMemory?: boolean;
  /** Whether the seed has the VerticalPodAutoscaler CRDs. Default false. */
  readonly verticalPodAutoscaler?: boolean;
  /** Lets a VerticalPodAutoscaler only raise what `resources` requests. Default false. */
  readonly keepsRequests?: boolean;
  /** The seed's way to the internet. */
  readonly proxy?: { readonly url?: string; readonly noProxy?: readonly string[] };
}

/** Enough for a seed to make a node and pull the images. */
export const ROLLOUT_TIMEOUT = "10m";

export function rolloutSeconds({ rolloutTimeout = ROLLOUT_TIMEOUT }: Pick<Hosting, "rolloutTimeout"> = {}): number {
  return secondsOf(rolloutTimeout);
}

export function isHighlyAvailable(hosting: Pick<Hosting, "highAvailability">): boolean {
  return (hosting.highAvailability ?? "none") !== "none";
}

/** How many pods a stateless component runs. */
export function replicasOf(hosting: Hosting, name = ""): number {
  if (hosting.hibernated) return 0;
  return hosting.replicaCounts?.[name] ?? (isHighlyAvailable(hosting) ? 2 : 1);
}

/** By how many percent a heap may grow between collections; Go's default is 100. */
const HEAP_GROWTH = { etcd: 50, apiServer: 30, controllerManager: 25, scheduler: 25 };

export function heapVariables(
  { saveMemory }: Hosting,
  program: keyof typeof HEAP_GROWTH,
): { name: string; value: string }[] {
  const servesRequests = program === "etcd" || program === "apiServer";
  return (saveMemory ?? !servesRequests) ? [{ name: "GOGC", value: String(HEAP_GROWTH[program]) }] : [];
}

/** Go would otherwise run a thread, with caches of its own, on each of the node's cores. Without a CPU limit, it still does. */
export function threadVariables({ saveMemory = true }: Hosting): types.input.core.v1.EnvVar[] {
  return saveMemory
    ? [{ name: "GOMAXPROCS", valueFrom: { resourceFieldRef: { resource: "limits.cpu", divisor: "1" } } }]
    : [];
}

/** The seed's proxy in both spellings that programs read. `direct` names the hosts that must never go through it. */
export function proxyVariables(proxy: Hosting["proxy"], direct: readonly string[]): { name: string; value: string }[] {
  const { url, noProxy = [] } = proxy ?? {};
  const set = (names: string[], value: string) => names.map((name) => ({ name, value: literal(value) }));
  return [
    ...(url ? set(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"], url) : []),
    ...(url || noProxy.length > 0 ? set(["NO_PROXY", "no_proxy"], [...direct, ...noProxy].join(",")) : []),
  ];
}
