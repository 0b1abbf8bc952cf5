import { BACKUP_LOG, RESCUE } from "../kubernetes/etcd";
import { CONTROL_PLANE_ROLE, networkLabels } from "../kubernetes/names";

/** The Secret with Prometheus's client certificate, and the user that it names. */
export const SCRAPE_SECRET = "prometheus-client";
export const SCRAPE_USER = "seedbed:prometheus";

/** A container to scrape. Its name is the job's. */
export interface Target {
  readonly job: string;
  /** The name of the alert that says it is down, if that is worth one. */
  readonly alert?: string;
  /** Default `metrics`. */
  readonly port?: string;
  /** It serves TLS under its own name from the shoot's CA, and asks the shoot's API who may read. */
  readonly authenticated?: boolean;
  /** How long it may be down before the alert fires. Default `15m`. */
  readonly patience?: string;
  /** What is kept beside the metrics that all have. An API server alone would add tens of thousands of series. */
  readonly metrics?: readonly string[];
}

const COMMON_METRICS = ["rest_client_requests_total", "process_max_fds", "process_open_fds"];
const USAGE_METRICS = ["process_cpu_seconds_total", "process_resident_memory_bytes"];

export const TARGETS = {
  // The client port would take a certificate, but any that it accepts can also read and write every key.
  etcd: {
    job: "etcd",
    alert: "EtcdDown",
    port: "health",
    patience: "5m",
    metrics: [
      ...USAGE_METRICS,
      "etcd_server_has_leader",
      "etcd_server_leader_changes_seen_total",
      "etcd_server_quota_backend_bytes",
      "etcd_mvcc_db_total_size_in_bytes",
      "etcd_mvcc_db_total_size_in_use_in_bytes",
      "etcd_disk_wal_fsync_duration_seconds_bucket",
    ],
  },
  rescue: {
    job: RESCUE,
    metrics: ["seedbed_etcd_loss_timestamp_seconds", "seedbed_etcd_restored_to_timestamp_seconds"],
  },
  log: {
    job: BACKUP_LOG,
    alert: "EtcdLogDown",
    patience: "5m",
    metrics: ["seedbed_etcd_log_stored_timestamp_seconds"],
  },
  apiServer: {
    job: "kube-apiserver",
    alert: "KubeAPIServerDown",
    port: "https",
    authenticated: true,
    patience: "5m",
    metrics: [...USAGE_METRICS, "apiserver_request_total", "apiserver_current_inflight_requests"],
  },
  controllerManager: { job: "kube-controller-manager", alert: "KubeControllerManagerDown", authenticated: true },
  scheduler: {
    job: "kube-scheduler",
    alert: "KubeSchedulerDown",
    authenticated: true,
    metrics: ["scheduler_pending_pods"],
  },
  cloudControllerManager: { job: "cloud-controller-manager", alert: "CloudControllerManagerDown", authenticated: true },
  machineController: {
    job: "machine-controller",
    alert: "MachineControllerDown",
    metrics: ["machine_controller_machines", "machine_controller_errors_total"],
  },
  operatingSystemManager: { job: "operating-system-manager", alert: "OperatingSystemManagerDown" },
  clusterAutoscaler: {
    job: "cluster-autoscaler",
    alert: "ClusterAutoscalerDown",
    metrics: ["cluster_autoscaler_unschedulable_pods_count"],
  },
} as const satisfies Record<string, Target>;

/** The spec of a PodMonitor that scrapes all the targets in its namespace. */
export function podMonitorSpec(targets: readonly Target[]): object {
  return {
    selector: { matchLabels: { ...CONTROL_PLANE_ROLE, ...networkLabels("from-prometheus") } },
    podTargetLabels: ["app", "role"],
    podMetricsEndpoints: targets.map(endpointOf),
  };
}

function endpointOf({ job, port = "metrics", authenticated, metrics = [] }: Target): object {
  const file = (key: string) => ({ name: SCRAPE_SECRET, key });
  return {
    port,
    scheme: authenticated ? "https" : "http",
    tlsConfig: authenticated && {
      serverName: job,
      ca: { secret: file("ca.crt") },
      cert: { secret: file("tls.crt") },
      keySecret: file("tls.key"),
    },
    interval: "30s",
    scrapeTimeout: "15s",
    honorLabels: false,
    relabelings: [
      { action: "keep", sourceLabels: ["__meta_kubernetes_pod_container_name"], regex: job },
      { action: "replace", targetLabel: "job", replacement: job },
    ],
    metricRelabelings: [
      { action: "keep", sourceLabels: ["__name__"], regex: [...COMMON_METRICS, ...metrics].join("|") },
    ],
  };
}
