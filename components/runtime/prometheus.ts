import * as k8s from "@pulumi/kubernetes";
import type { Component } from "./component";

export interface Alert {
  readonly alert: string;
  readonly expr: string;
  readonly for: string;
  readonly severity: "warning" | "critical";
  /** What is wrong, and what to do. */
  readonly description: string;
}

interface Origin {
  readonly namespace: string;
  readonly service: string;
  /** Whether a shoot's owner should hear of it, or only the seed's. */
  readonly visibility: "all" | "operator";
}

export function alertGroup({ namespace, service, visibility }: Origin, alerts: readonly Alert[]) {
  return {
    name: `${service}.rules`,
    rules: alerts.map(({ severity, description, ...rule }) => ({
      ...rule,
      labels: { namespace, service, severity, type: "seed", visibility },
      annotations: { summary: `${rule.alert} in ${namespace}`, description },
    })),
  };
}

/** An object for the seed's Prometheus Operator. */
export function addOperatorObject(
  scope: Component,
  kind: "PodMonitor" | "PrometheusRule",
  name: string,
  spec: object,
): void {
  scope.add(k8s.apiextensions.CustomResource, {
    apiVersion: "monitoring.coreos.com/v1",
    kind,
    metadata: { name, namespace: scope.namespace, labels: { prometheus: "shoot" } },
    spec,
  });
}
