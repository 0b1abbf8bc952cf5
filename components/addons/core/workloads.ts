import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { hardenedPod, type Mount, type Pod } from "../../kubernetes/pod";
import { type Component, NO_WAIT } from "../../runtime/component";
import { addServiceAccount } from "../../runtime/rbac";
import type { Settings } from "./settings";

type PodSpec = k8s.types.input.core.v1.PodSpec;
type Variable = k8s.types.input.core.v1.EnvVar;

export interface Workload extends Omit<Pod, "labels"> {
  readonly name: string;
  /** The value of the pods' `k8s-app` label. Default: the name. */
  readonly app?: string;
  readonly priority: string;
  /** Without one, the pods have no way to the API. */
  readonly account?: Account;
  readonly dependsOn?: pulumi.Resource[];
}

/** Has its name as a plain value, so that previews show it. */
export interface Account {
  readonly name: string;
  readonly resource: pulumi.Resource;
}

/** The pod security context of agents whose programs must be root. */
export const AS_ROOT = { seccompProfile: { type: "RuntimeDefault" } };

/** Network agents must run wherever the kubelet does, and before a cloud controller has initialized the node. */
export const ANY_TAINT = [{ operator: "Exists" }];

export const XTABLES_LOCK = {
  "/run/xtables.lock": hostPath("xtables-lock", "/run/xtables.lock", { type: "FileOrCreate" }),
};
export const KERNEL_MODULES = { "/lib/modules": hostPath("lib-modules", "/lib/modules", { readOnly: true }) };

/** Projects the certificates that verify the API into a volume, as `ca.crt`. */
export const API_AUTHORITIES = { configMap: { name: "kube-root-ca.crt", items: [{ key: "ca.crt", path: "ca.crt" }] } };

export const selectorOf = (app: string) => ({ "k8s-app": app });

/** An undefined value leaves the variable out. */
export function variables(values: Readonly<Record<string, pulumi.Input<string> | undefined>>): Variable[] {
  return Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : [{ name, value }]));
}

export function hostPath(
  name: string,
  path: string,
  { type, readOnly }: { type?: string; readOnly?: boolean } = {},
): Mount {
  return { volume: { name, hostPath: { path, type } }, readOnly };
}

export function addAccount(scope: Component, name: string): Account {
  return { name, resource: addServiceAccount(scope, name) };
}

/** A pod on every Linux node, in the node's own network. */
export function addNodeAgent(scope: Component, settings: Settings, workload: Workload): void {
  const { metadata, spec } = describe(scope, settings, workload, {
    hostNetwork: true,
    dnsPolicy: "Default",
    tolerations: ANY_TAINT,
  });
  scope.add(
    k8s.apps.v1.DaemonSet,
    {
      metadata,
      spec: { ...spec, updateStrategy: { type: "RollingUpdate", rollingUpdate: { maxUnavailable: "10%" } } },
    },
    optionsOf(workload),
  );
}

/** Pods that prefer different nodes and zones. */
export function addClusterService(
  scope: Component,
  settings: Settings,
  workload: Workload,
  rollout: Pick<k8s.types.input.apps.v1.DeploymentSpec, "replicas" | "strategy">,
): void {
  const labelSelector = { matchLabels: selectorOf(workload.app ?? workload.name) };
  const { metadata, spec } = describe(scope, settings, workload, {
    tolerations: [{ key: "CriticalAddonsOnly", operator: "Exists" }],
    // Unlike a spread constraint, this still works where some nodes have no zone.
    affinity: {
      podAntiAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: ["kubernetes.io/hostname", "topology.kubernetes.io/zone"].map(
          (topologyKey) => ({ weight: 100, podAffinityTerm: { topologyKey, labelSelector } }),
        ),
      },
    },
  });
  scope.add(k8s.apps.v1.Deployment, { metadata, spec: { ...spec, ...rollout } }, optionsOf(workload));
}

function optionsOf({ account, dependsOn = [] }: Workload): pulumi.CustomResourceOptions {
  return { dependsOn: account ? [account.resource, ...dependsOn] : dependsOn };
}

function describe(
  scope: Component,
  settings: Settings,
  { name, app = name, priority, account, ...pod }: Workload,
  placement: Partial<PodSpec>,
) {
  const labels = selectorOf(app);
  const template = hardenedPod(settings, {
    ...pod,
    labels,
    spec: {
      priorityClassName: priority,
      nodeSelector: { "kubernetes.io/os": "linux" },
      ...(account && { serviceAccountName: account.name, automountServiceAccountToken: true }),
      ...placement,
      ...pod.spec,
    },
  });
  // Never awaited: a new shoot has no node for them yet.
  const metadata = { name, namespace: scope.namespace, labels, annotations: NO_WAIT };
  return { metadata, spec: { revisionHistoryLimit: 2, selector: { matchLabels: labels }, template } };
}
