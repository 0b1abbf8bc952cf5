import type {
  V1Container,
  V1CronJob,
  V1Deployment,
  V1Pod,
  V1PodSpec,
  V1PodTemplateSpec,
} from "@kubernetes/client-node";
import { objectOf, type Resource } from "./resource";

export interface Pod {
  readonly template: V1PodTemplateSpec;
  readonly spec: V1PodSpec;
  /** Init containers too. */
  readonly containers: readonly V1Container[];
  /** It runs to completion, and reads its Secrets anew on each run. */
  readonly isJob: boolean;
}

/** The pod that a resource runs, if it runs one. */
export function podOf(resource: Resource): Pod | undefined {
  const template: V1PodTemplateSpec | undefined =
    objectOf<V1Pod>(resource, "Pod") ??
    objectOf<V1CronJob>(resource, "CronJob")?.spec?.jobTemplate?.spec?.template ??
    objectOf<V1Deployment>(
      resource,
      "Deployment",
      "StatefulSet",
      "DaemonSet",
      "ReplicaSet",
      "ReplicationController",
      "Job",
    )?.spec?.template;
  if (!template?.spec) return undefined;
  const { spec } = template;
  return {
    template,
    spec,
    containers: [...(spec.initContainers ?? []), ...(spec.containers ?? [])],
    isJob: resource.kind.endsWith("Job"),
  };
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

/** The flags of one of the control plane's programs. */
export interface Program {
  readonly name: string;
  /** Where a shoot's config can override them, for messages. */
  readonly extraArgs: string;
  /** The last value wins. */
  value(flag: string): string | undefined;
  /** Repeats add up. */
  list(flag: string): string[];
  /** Reads a boolean as Go does; undefined when the flag is not given. */
  enabled(flag: string): boolean | undefined;
}

const CONFIG_KEYS = {
  "kube-apiserver": "kubeAPIServer",
  "kube-controller-manager": "kubeControllerManager",
  "kube-scheduler": "kubeScheduler",
  etcd: "etcd",
};

/** The containers with these names in a pod on the seed. */
export function programsOf(resource: Resource, ...names: (keyof typeof CONFIG_KEYS)[]): Program[] {
  const containers = wholeSeedPod(resource)?.spec.containers ?? [];
  return names.flatMap((name) =>
    containers
      .filter((container) => container.name === name)
      .map((container) => {
        const flags = flagsOf(container);
        const values = (flag: string) => flags.filter(([given]) => given === flag).map(([, value]) => value);
        return {
          name,
          extraArgs: `${CONFIG_KEYS[name]}.extraArgs`,
          value: (flag: string) => values(flag).at(-1),
          list: (flag: string) =>
            values(flag)
              .flatMap((value) => value.split(","))
              .map((item) => item.trim())
              .filter(Boolean),
          enabled: (flag: string) =>
            values(flag)
              .map((value) => /^(1|t|true)$/i.test(value))
              .at(-1),
        };
      }),
  );
}
