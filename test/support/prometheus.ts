const snakeCase = (rule) =>
  Object.fromEntries(
    Object.entries(rule).map(([key, value]) => [key.replace(/[A-Z]/g, (c) => `_${c.toLowerCase()}`), value]),
  );

const podLabel = (name) => `__meta_kubernetes_pod_label_${name.replace(/\W/g, "_")}`;

/** What pod discovery would find: a target for each port. Debian builds Prometheus without it. */
function discover(pods) {
  return pods.flatMap(({ metadata, spec, status }) =>
    spec.containers.flatMap((container) =>
      (container.ports ?? []).map((port) => ({
        targets: [`${status.podIP}:${port.containerPort}`],
        labels: {
          __meta_kubernetes_namespace: metadata.namespace,
          __meta_kubernetes_pod_name: metadata.name,
          __meta_kubernetes_pod_container_name: container.name,
          __meta_kubernetes_pod_container_port_name: port.name,
          ...Object.fromEntries(Object.entries(metadata.labels).map(([name, value]) => [podLabel(name), value])),
        },
      })),
    ),
  );
}

/** The scrape configs that the Prometheus Operator makes of a PodMonitor. `fileOf` gives the path of a Secret's key. */
export function scrapeConfigs({ metadata, spec }, pods, fileOf) {
  return spec.podMetricsEndpoints.map(({ tlsConfig: tls, ...endpoint }, index) => ({
    job_name: `podMonitor/${metadata.namespace}/${metadata.name}/${index}`,
    scheme: endpoint.scheme,
    honor_labels: endpoint.honorLabels,
    static_configs: discover(pods),
    tls_config: tls && {
      server_name: tls.serverName,
      ca_file: fileOf(tls.ca.secret),
      cert_file: fileOf(tls.cert.secret),
      key_file: fileOf(tls.keySecret),
    },
    relabel_configs: [
      ...Object.entries(spec.selector.matchLabels).map(([name, regex]) => ({
        action: "keep",
        source_labels: [podLabel(name)],
        regex,
      })),
      { action: "keep", source_labels: ["__meta_kubernetes_pod_container_port_name"], regex: endpoint.port },
      { source_labels: ["__meta_kubernetes_namespace"], target_label: "namespace" },
      { source_labels: ["__meta_kubernetes_pod_name"], target_label: "pod" },
      ...spec.podTargetLabels.map((name) => ({ source_labels: [podLabel(name)], target_label: name })),
      ...endpoint.relabelings.map(snakeCase),
    ],
    metric_relabel_configs: endpoint.metricRelabelings.map(snakeCase),
  }));
}
