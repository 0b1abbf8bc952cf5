import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { PodSettings } from "../kubernetes/hosting";
import { hardenedPod, type Mount, type Pod } from "../kubernetes/pod";
import { type Component, NO_WAIT } from "../runtime/component";

type Specs = { Deployment: k8s.types.input.apps.v1.DeploymentSpec; DaemonSet: k8s.types.input.apps.v1.DaemonSetSpec };

export interface Workload extends Pod {
  readonly kind: keyof Specs;
  readonly name: string;
  /** Fields of its own spec. Without `replicas` there is one, and the number belongs to whoever scales it. */
  readonly rollout?: Partial<Specs[keyof Specs]>;
  readonly dependsOn?: pulumi.Resource[];
}

/** The pod security context of agents whose programs must be root. */
export const AS_ROOT = { seccompProfile: { type: "RuntimeDefault" } };

/** Never awaited: a new shoot has no node for its pods yet. */
export function addWorkload(scope: Component, settings: PodSettings, workload: Workload): pulumi.Resource {
  const { kind, name, labels, rollout, dependsOn } = workload;
  const template = addonPod(settings, workload);
  const args = {
    metadata: { name, namespace: scope.namespace, labels, annotations: NO_WAIT },
    spec: { revisionHistoryLimit: 1, ...rollout, selector: { matchLabels: labels }, template },
  };
  return kind === "Deployment"
    ? scope.add(k8s.apps.v1.Deployment, args, { dependsOn })
    : scope.add(k8s.apps.v1.DaemonSet, args, { dependsOn });
}

/** A hardened pod, which gets a token if it names a ServiceAccount. */
export function addonPod(settings: PodSettings, pod: Pod): k8s.types.input.core.v1.PodTemplateSpec {
  const automountServiceAccountToken = pod.spec?.serviceAccountName !== undefined;
  return hardenedPod(settings, { ...pod, spec: { automountServiceAccountToken, ...pod.spec } });
}

type HostMount = Omit<Extract<Mount, { volume: unknown }>, "volume"> & { readonly type?: string };

export function hostPath(name: string, path: string, { type, ...mount }: HostMount = {}): Mount {
  return { volume: { name, hostPath: { path, type } }, ...mount };
}

export const hostDirectory = (name: string, path: string) => hostPath(name, path, { type: "DirectoryOrCreate" });
