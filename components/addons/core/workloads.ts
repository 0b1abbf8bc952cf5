import type * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { PodSettings } from "../../kubernetes/hosting";
import type { Component } from "../../runtime/component";
import { addServiceAccount } from "../../runtime/rbac";
import { addWorkload, hostPath, type Workload } from "../workload";

type Variable = k8s.types.input.core.v1.EnvVar;

interface CoreWorkload extends Omit<Workload, "kind" | "labels"> {
  /** The value of the pods' `k8s-app` label. Default: the name. */
  readonly app?: string;
  readonly priority: string;
  /** Without one, the pods have no way to the API. */
  readonly account?: Account;
}

/** Has its name as a plain value, so that previews show it. */
export interface Account {
  readonly name: string;
  readonly resource: pulumi.Resource;
}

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

export function addAccount(scope: Component, name: string): Account {
  return { name, resource: addServiceAccount(scope, name) };
}

/** A pod on every Linux node, in the node's own network. */
export function addNodeAgent(scope: Component, settings: PodSettings, workload: CoreWorkload): pulumi.Resource {
  const rollout = { updateStrategy: { type: "RollingUpdate", rollingUpdate: { maxUnavailable: "10%" } } };
  const spec = { hostNetwork: true, dnsPolicy: "Default", tolerations: ANY_TAINT, ...workload.spec };
  return addWorkload(scope, settings, describe("DaemonSet", { rollout, ...workload, spec }));
}

/** Pods that prefer different nodes and zones. */
export function addClusterService(scope: Component, settings: PodSettings, workload: CoreWorkload): void {
  const labelSelector = { matchLabels: selectorOf(workload.app ?? workload.name) };
  // Unlike a spread constraint, this still works where some nodes have no zone.
  const apart = (topologyKey: string) => ({ weight: 100, podAffinityTerm: { topologyKey, labelSelector } });
  const terms = [apart("kubernetes.io/hostname"), apart("topology.kubernetes.io/zone")];
  const affinity = { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: terms } };
  const spec = { tolerations: [{ key: "CriticalAddonsOnly", operator: "Exists" }], affinity, ...workload.spec };
  addWorkload(scope, settings, describe("Deployment", { ...workload, spec }));
}

function describe(kind: Workload["kind"], { app, priority, account, ...workload }: CoreWorkload): Workload {
  const nodeSelector = { "kubernetes.io/os": "linux" };
  return {
    ...workload,
    kind,
    labels: selectorOf(app ?? workload.name),
    spec: { priorityClassName: priority, serviceAccountName: account?.name, nodeSelector, ...workload.spec },
    rollout: { revisionHistoryLimit: 2, ...workload.rollout },
    dependsOn: [account?.resource ?? [], workload.dependsOn ?? []].flat(),
  };
}
