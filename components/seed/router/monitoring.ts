import * as k8s from "@pulumi/kubernetes";
import { ROUTER, ROUTER_SELECTOR } from "../../kubernetes/routing";
import type { Component } from "../../runtime/component";

export function routerAlerts(namespace: string) {
  const own = `job="${ROUTER}",namespace="${namespace}"`;
  const clients = (metric: string) => `haproxy_frontend_${metric}{${own},proxy="clients"}`;
  const alert = (name: string, severity: string, expr: string, description: string) => ({
    alert: name,
    expr,
    for: "5m",
    labels: { namespace, service: ROUTER, severity, type: "seed", visibility: "operator" },
    annotations: { summary: `${name} in ${namespace}`, description },
  });
  return [
    alert(
      "RouterDown",
      "critical",
      `absent(up{${own}} == 1)`,
      "No shared shoot can be reached. Look at the router's pods.",
    ),
    alert(
      "RouterCrowded",
      "warning",
      `${clients("current_sessions")} / ${clients("limit_sessions")} > 0.45`,
      "A router pod is nearly half full, where it begins to turn its busiest shoot away. Raise seed.router.replicas.",
    ),
  ];
}

export function addMonitoring(scope: Component): void {
  const add = (kind: string, spec: object) =>
    scope.add(k8s.apiextensions.CustomResource, {
      apiVersion: "monitoring.coreos.com/v1",
      kind,
      metadata: { name: ROUTER, namespace: scope.namespace, labels: { prometheus: "shoot" } },
      spec,
    });
  const relabelings = [{ action: "replace", targetLabel: "job", replacement: ROUTER }];
  add("PodMonitor", {
    selector: { matchLabels: ROUTER_SELECTOR },
    podMetricsEndpoints: [{ port: "metrics", interval: "30s", relabelings }],
  });
  add("PrometheusRule", { groups: [{ name: "router.rules", rules: routerAlerts(scope.namespace) }] });
}
