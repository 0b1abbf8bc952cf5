import type { types } from "@pulumi/kubernetes";
import type { Input } from "@pulumi/pulumi";
import { type Hosting, isHighlyAvailable, type PodSettings } from "./hosting";
import {
  CONTROL_PLANE_ROLE,
  type Labels,
  networkLabels,
  type NetworkPath,
  type PriorityClassName,
  ZONE_LABEL,
} from "./names";

type PodSpec = types.input.core.v1.PodSpec;
type Probe = types.input.core.v1.Probe;
type Volume = types.input.core.v1.Volume;

/** A Secret or ConfigMap, with a checksum of its content that rolls the pods which use it. */
export interface Content {
  readonly name: string;
  readonly checksum: Input<string>;
}

export type Mount =
  | { readonly secret: Content }
  | { readonly configMap: Content }
  /** An empty directory; containers that give the same name share it. */
  | { readonly scratch: string }
  /** Any other volume. One with only a name refers to a StatefulSet's claim template. */
  | {
      readonly volume: Volume & { name: string };
      readonly readOnly?: boolean;
      readonly propagation?: "HostToContainer" | "Bidirectional";
    };

export interface Container extends Omit<types.input.core.v1.Container, "name" | "volumeMounts"> {
  readonly name: string;
  /** By path in the container. */
  readonly mounts?: Readonly<Record<string, Mount>>;
}

export interface Pod {
  readonly labels: Labels;
  readonly annotations?: Readonly<Record<string, Input<string>>>;
  readonly containers: readonly Container[];
  readonly initContainers?: readonly Container[];
  /** Secrets that are read through variables, and so are not among the mounts. */
  readonly secrets?: readonly Content[];
  /** Replaces fields of the pod's spec, its security context included. */
  readonly spec?: Partial<PodSpec>;
}

export interface ControlPlanePod extends Omit<Pod, "labels"> {
  readonly selector: Labels;
  readonly labels?: Labels;
  readonly priority: PriorityClassName;
  readonly network: readonly NetworkPath[];
}

const USER = 65532;

export const POD_SECURITY = {
  runAsNonRoot: true,
  runAsUser: USER,
  runAsGroup: USER,
  fsGroup: USER,
  fsGroupChangePolicy: "OnRootMismatch",
  seccompProfile: { type: "RuntimeDefault" },
} satisfies types.input.core.v1.PodSecurityContext;

export const CONTAINER_SECURITY = {
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  capabilities: { drop: ["ALL"] },
} satisfies types.input.core.v1.SecurityContext;

/** A pod that meets the restricted Pod Security level and has no token, unless its own fields say otherwise. */
export function hardenedPod(settings: PodSettings, pod: Pod): types.input.core.v1.PodTemplateSpec {
  const all = [...(pod.initContainers ?? []), ...pod.containers];
  const mounts = all.flatMap((container) => Object.values(container.mounts ?? {}));
  const contents = [...mounts, ...(pod.secrets ?? []).map((secret) => ({ secret }))];
  const annotations = {
    ...Object.fromEntries(contents.flatMap(checksumOf)),
    ...settings.podAnnotations,
    ...pod.annotations,
  };
  const harden = (container: Container) => hardenedContainer(settings, container);
  return {
    metadata: { labels: pod.labels, annotations: Object.keys(annotations).length > 0 ? annotations : undefined },
    spec: {
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      securityContext: POD_SECURITY,
      imagePullSecrets: unlessEmpty(settings.pullSecrets?.map((name) => ({ name }))),
      initContainers: unlessEmpty(pod.initContainers?.map(harden)),
      containers: pod.containers.map(harden),
      volumes: unlessEmpty(volumesOf(mounts)),
      ...pod.spec,
    },
  };
}

/** A hardened pod in a shoot's namespace on the seed, with its priority, network paths and spread. */
export function controlPlanePod(hosting: Hosting, pod: ControlPlanePod): types.input.core.v1.PodTemplateSpec {
  return hardenedPod(hosting, {
    ...pod,
    labels: {
      ...hosting.labels,
      ...pod.selector,
      ...CONTROL_PLANE_ROLE,
      ...networkLabels(...pod.network),
      ...pod.labels,
    },
    annotations: { ...hosting.annotations, ...pod.annotations },
    spec: {
      priorityClassName: pod.priority,
      nodeSelector: hosting.placement?.nodeSelector,
      tolerations: unlessEmpty(hosting.placement?.tolerations),
      ...spread(hosting, pod.selector),
      ...pod.spec,
    },
  });
}

/** Start-up is polled often so that a run is not kept waiting; liveness is patient so that load kills nothing. */
export function probes(check: {
  readonly port: Input<string | number>;
  readonly scheme?: "HTTP" | "HTTPS";
  readonly live: string;
  readonly ready?: string;
}): Record<"startupProbe" | "livenessProbe" | "readinessProbe", Probe> {
  const get = (path: string) => ({
    httpGet: { path, port: check.port, scheme: check.scheme ?? "HTTP" },
    timeoutSeconds: 15,
  });
  return {
    startupProbe: { ...get(check.ready ?? check.live), periodSeconds: 1, failureThreshold: 600 },
    livenessProbe: { ...get(check.live), periodSeconds: 10, failureThreshold: 8 },
    readinessProbe: { ...get(check.ready ?? check.live), periodSeconds: 3, failureThreshold: 3 },
  };
}

/** The API server drops empty lists, which would then show as drift. */
export function unlessEmpty<T>(list: readonly T[] | undefined): T[] | undefined {
  return list?.length ? [...list] : undefined;
}

function hardenedContainer(settings: PodSettings, { mounts = {}, ...container }: Container) {
  const volumeMounts = Object.entries(mounts).map(([mountPath, mount]) => ({
    name: volumeOf(mount).name,
    mountPath,
    readOnly: "secret" in mount || "configMap" in mount || ("volume" in mount && mount.readOnly) || undefined,
    mountPropagation: "volume" in mount ? mount.propagation : undefined,
  }));
  return {
    imagePullPolicy: "IfNotPresent",
    // Puts the end of the log into the pod's status, where a failed run can quote it.
    terminationMessagePolicy: "FallbackToLogsOnError",
    securityContext: CONTAINER_SECURITY,
    ...container,
    env: Array.isArray(container.env) ? unlessEmpty(container.env) : container.env,
    resources: settings.resources?.[container.name] ?? container.resources,
    volumeMounts: unlessEmpty(volumeMounts),
  };
}

/** Each volume once, and none that comes from a claim template. */
function volumesOf(mounts: readonly Mount[]): Volume[] {
  const volumes = new Map<string, Volume>();
  for (const volume of mounts.map(volumeOf)) {
    const other = volumes.get(volume.name) ?? volume;
    if (Object.keys(other).join() !== Object.keys(volume).join())
      throw new Error(`two kinds of volume are named ${volume.name}; rename one`);
    volumes.set(volume.name, volume);
  }
  return [...volumes.values()].filter((volume) => Object.keys(volume).length > 1);
}

function volumeOf(mount: Mount): Volume & { name: string } {
  if ("secret" in mount)
    return { name: mount.secret.name, secret: { secretName: mount.secret.name, defaultMode: 0o640 } };
  if ("configMap" in mount) return { name: mount.configMap.name, configMap: { name: mount.configMap.name } };
  return "scratch" in mount ? { name: mount.scratch, emptyDir: {} } : mount.volume;
}

function checksumOf(mount: Mount): [string, Input<string>][] {
  if ("secret" in mount) return [[`checksum/secret-${mount.secret.name}`, mount.secret.checksum]];
  return "configMap" in mount ? [[`checksum/configmap-${mount.configMap.name}`, mount.configMap.checksum]] : [];
}

function spread(hosting: Hosting, selector: Labels): Partial<PodSpec> {
  if (!isHighlyAvailable(hosting)) return {};
  const overZones = hosting.highAvailability === "zone";
  const zones = overZones ? unlessEmpty(hosting.zones) : undefined;
  return {
    topologySpreadConstraints: ["kubernetes.io/hostname", ...(overZones ? [ZONE_LABEL] : [])].map((topologyKey) => ({
      topologyKey,
      maxSkew: 1,
      whenUnsatisfiable: "DoNotSchedule",
      labelSelector: { matchLabels: selector },
      // Old pods of a rollout would otherwise count, and could leave all new ones in one place.
      matchLabelKeys: ["pod-template-hash"],
      nodeTaintsPolicy: "Honor",
    })),
    affinity: zones && {
      nodeAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: {
          nodeSelectorTerms: [{ matchExpressions: [{ key: ZONE_LABEL, operator: "In", values: zones }] }],
        },
      },
    },
  };
}
