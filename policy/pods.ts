import type {
  V1ConfigMap,
  V1Container,
  V1CronJob,
  V1Deployment,
  V1Pod,
  V1PodSpec,
  V1PodTemplateSpec,
} from "@kubernetes/client-node";
import { parse } from "yaml";
import { blueprintOf, objectOf, type Resource, UNKNOWN } from "./resource";

export interface Pod {
  readonly template: V1PodTemplateSpec;
  readonly spec: V1PodSpec;
  /** Init containers too. */
  readonly containers: readonly V1Container[];
  /** It runs to completion, and reads its Secrets anew on each run. */
  readonly isJob: boolean;
}

const WORKLOADS = ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job"];

/** The pod that a resource runs, if it runs one. */
export function podOf(resource: Resource): Pod | undefined {
  const template: V1PodTemplateSpec | undefined =
    objectOf<V1Pod>(resource, "Pod") ??
    objectOf<V1CronJob>(resource, "CronJob")?.spec?.jobTemplate?.spec?.template ??
    objectOf<V1Deployment>(resource, ...WORKLOADS)?.spec?.template;
  if (!template?.spec) return undefined;
  const { spec } = template;
  const containers = [...(spec.initContainers ?? []), ...(spec.containers ?? [])];
  return { template, spec, containers, isJob: resource.kind.endsWith("Job") };
}

/** For rules that demand a field, which a patch need not repeat. */
export function wholeSeedPod(resource: Resource): Pod | undefined {
  return resource.cluster === "seed" && !resource.partial ? podOf(resource) : undefined;
}

export function wordsOf(container: V1Container): string[] {
  return [...(container.command ?? []), ...(container.args ?? [])];
}

/** Flags in any of their spellings, in order: `--name=value`, `-name value`, or `--name` for true. */
export function flagsOf(container: V1Container): [name: string, value: string][] {
  return wordsOf(container).flatMap((word, index, words): [string, string][] => {
    const [, name, value] = /^--?([^=\s]+)(?:=(.*))?$/s.exec(word) ?? [];
    const next = words[index + 1];
    // Kubernetes' programs read an underscore in a flag's name as a dash.
    return name
      ? [[name.replaceAll("_", "-"), value ?? (next === undefined || /^[-<]/.test(next) ? "true" : next)]]
      : [];
  });
}

const CONFIG_KEYS = {
  "kube-apiserver": "kubeAPIServer",
  "kube-controller-manager": "kubeControllerManager",
  "kube-scheduler": "kubeScheduler",
  etcd: "etcd",
};

/** The flags of one of the control plane's programs. */
export class Program {
  /** Where a shoot's config can override them, for messages. */
  readonly extraArgs: string;

  constructor(
    readonly name: keyof typeof CONFIG_KEYS,
    private readonly container: V1Container,
  ) {
    this.extraArgs = `${CONFIG_KEYS[name]}.extraArgs`;
  }

  /** The last value wins. */
  value(flag: string): string | undefined {
    return this.values(flag).at(-1);
  }

  /** Repeats add up. */
  list(flag: string): string[] {
    return this.values(flag).flatMap((value) => value.split(",").flatMap((item) => item.trim() || []));
  }

  /** Reads a boolean as Go does; undefined when the flag is not given. */
  enabled(flag: string): boolean | undefined {
    const value = this.value(flag);
    return value === undefined ? undefined : /^(1|t|true)$/i.test(value);
  }

  private values(flag: string): string[] {
    return flagsOf(this.container).flatMap(([given, value]) => (given === flag ? [value] : []));
  }
}

/** The containers with these names in a pod on the seed. */
export function programsOf(resource: Resource, ...names: (keyof typeof CONFIG_KEYS)[]): Program[] {
  const containers = wholeSeedPod(resource)?.spec.containers ?? [];
  return names.flatMap((name) =>
    containers.filter((container) => container.name === name).map((container) => new Program(name, container)),
  );
}

/** Each image with the place that names it. Charts take a reference whole, or as registry, repository and tag. */
export function* imagesOf(resource: Resource): Generator<[string, string]> {
  for (const { name, image } of podOf(resource)?.containers ?? []) if (image) yield [`container ${name}`, image];
  for (const [path, { image, registry, repository, tag, digest }] of blueprintOf(resource)) {
    const named = [repository, image].find((value) => typeof value === "string" && value !== "");
    if (!named || (named === repository && !tag && !/image$/i.test(path))) continue;
    const reference = `${registry ? `${registry}/` : ""}${named}${tag ? `:${tag}` : ""}${digest ? `@${digest}` : ""}`;
    if (!reference.includes(UNKNOWN)) yield [path, reference];
  }
}

/** One of the API server's config files, if this is their ConfigMap and its content is known. */
export function apiServerFile(resource: Resource, name: string): unknown {
  const config = objectOf<V1ConfigMap>(resource, "ConfigMap");
  const text = config?.metadata?.name === "kube-apiserver-config" ? config.data?.[name] : undefined;
  return !text || text === UNKNOWN ? undefined : parse(text);
}
