import { ROUTER, ROUTER_SELECTOR } from "../../kubernetes/routing";
import type { Component } from "../../runtime/component";
import { addOperatorObject, alertGroup } from "../../runtime/prometheus";

export function routerAlerts(namespace: string) {
  const own = `job="${ROUTER}",namespace="${namespace}"`;
  const clients = (metric: string) => `haproxy_frontend_${metric}{${own},proxy="clients"}`;
  return alertGroup({ namespace, service: ROUTER, visibility: "operator" }, [
    {
      alert: "RouterDown",
      expr: `absent(up{${own}} == 1)`,
      for: "5m",
      severity: "critical",
      description: "No shared shoot can be reached. Look at the router's pods.",
    },
    {
      alert: "RouterCrowded",
      expr: `${clients("current_sessions")} / ${clients("limit_sessions")} > 0.45`,
      for: "5m",
      severity: "warning",
      description:
        "A router pod is nearly half full, where it begins to turn its busiest shoot away. Raise seed.router.replicas.",
    },
  ]);
}

export function addMonitoring(scope: Component): void {
  const relabelings = [{ action: "replace", targetLabel: "job", replacement: ROUTER }];
  addOperatorObject(scope, "PodMonitor", ROUTER, {
    selector: { matchLabels: ROUTER_SELECTOR },
    podMetricsEndpoints: [{ port: "metrics", interval: "30s", relabelings }],
  });
  addOperatorObject(scope, "PrometheusRule", ROUTER, { groups: [routerAlerts(scope.namespace)] });
}
