import { BACKUP_LOG, RESCUE } from "../kubernetes/etcd";
import { RECONCILED } from "../kubernetes/names";
import { secondsOf } from "../kubernetes/units";
import { type Alert, alertGroup } from "../runtime/prometheus";
import type { Target } from "./targets";

export interface AlertSettings {
  /** One Prometheus serves many shoots, and this tells their series apart. */
  readonly namespace: string;
  readonly targets: readonly Target[];
  readonly backups: boolean;
  /** How long a certificate is valid. */
  readonly validity: string;
}

const DAY = 86_400;
const EXPIRY = "seedbed_certificate_expiry_timestamp_seconds";

/** One group for each component. */
export function alertGroups(settings: AlertSettings) {
  const { namespace, targets, backups } = settings;
  const group = (service: string, alerts: Alert[]) => alertGroup({ namespace, service, visibility: "all" }, alerts);
  return [
    ...targets.map((target) =>
      group(target.job, [...downAlerts(namespace, target), ...(OWN_ALERTS[target.job]?.(namespace) ?? [])]),
    ),
    ...(backups ? [group("etcd-backup", backupAlerts(namespace))] : []),
    group("certificates", certificateAlerts(settings)),
    group("reconcile", [reconcileAlert(namespace)]),
  ];
}

/** No exporter knows the certificates, so each `pulumi up` writes their dates into the rules. */
export function expiryGroup<Expression>(namespace: string, dates: Record<"authorities" | "leaves", Expression>) {
  const rules = Object.entries(dates).map(([certificates, expr]) => ({
    record: EXPIRY,
    expr,
    labels: { namespace, certificates },
  }));
  return { name: "expiry.rules", rules };
}

/** The earliest of some ISO 8601 dates, as PromQL. A placeholder is passed on as it is. */
export function earliest(dates: readonly string[]): string {
  const [first = ""] = dates.toSorted();
  return `vector(${Math.floor(Date.parse(first) / 1000) || first})`;
}

function downAlerts(namespace: string, { job, alert, patience = "15m" }: Target): Alert[] {
  if (!alert) return [];
  return [
    {
      alert,
      expr: `absent(up{job="${job}",namespace="${namespace}"} == 1)`,
      for: patience,
      severity: "critical",
      description: `No pod of ${job} answers. See: kubectl --namespace ${namespace} get pods`,
    },
  ];
}

/** By job. */
const OWN_ALERTS: Readonly<Record<string, (namespace: string) => Alert[]>> = {
  etcd: etcdAlerts,
  [RESCUE]: (namespace) => {
    const time = (name: string) => `seedbed_etcd_${name}_timestamp_seconds{namespace="${namespace}"}`;
    return [
      {
        alert: "EtcdDataLost",
        expr: `${time("restored_to")} and time() - ${time("loss")} < ${DAY}`,
        for: "0m",
        severity: "critical",
        description:
          "etcd lost its data, and has restored itself. Writes after {{ $value | humanizeTimestamp }} are lost. Run pulumi up --refresh.",
      },
    ];
  },
  [BACKUP_LOG]: (namespace) => [
    {
      alert: "EtcdLogBehind",
      expr: `time() - seedbed_etcd_log_stored_timestamp_seconds{namespace="${namespace}"} > 60`,
      for: "5m",
      severity: "critical",
      description: `The newest writes are not in the bucket. See: kubectl --namespace ${namespace} logs deployment/${BACKUP_LOG}`,
    },
  ],
};

function etcdAlerts(namespace: string): Alert[] {
  const etcd = `{job="etcd",namespace="${namespace}"}`;
  const filled = `etcd_mvcc_db_total_size_in_bytes${etcd} / etcd_server_quota_backend_bytes${etcd}`;
  const description =
    "{{ $labels.pod }} has used {{ $value | humanizePercentage }} of its quota, at which writes stop. Raise etcd.quota, or delete objects.";
  return [
    {
      alert: "EtcdNoLeader",
      expr: `etcd_server_has_leader${etcd} == 0`,
      for: "2m",
      severity: "critical",
      description: "{{ $labels.pod }} has no leader, and serves no request. Bring back the other members.",
    },
    {
      alert: "EtcdMemberDown",
      expr: `up${etcd} == 0 and on (namespace) up${etcd} == 1`,
      for: "15m",
      severity: "warning",
      description:
        "{{ $labels.pod }} does not answer, and the loss of one more member would stop the API. See its events and log.",
    },
    { alert: "EtcdNearQuota", expr: `${filled} > 0.8`, for: "15m", severity: "warning", description },
    { alert: "EtcdAtQuota", expr: `${filled} > 0.95`, for: "2m", severity: "critical", description },
  ];
}

/** These ask whether a backup that was due has succeeded, and so fit any schedule. */
function backupAlerts(namespace: string): Alert[] {
  const cronJob = (metric: string) =>
    `max by (namespace) (kube_cronjob_${metric}{cronjob="etcd-backup",namespace="${namespace}"})`;
  const succeeded = `(${cronJob("status_last_successful_time")} or ${cronJob("created")})`;
  const failing = `time() - ${succeeded} > 3600 and ${cronJob("status_last_schedule_time")} > ${succeeded}`;
  return [
    {
      alert: "EtcdBackupTooOld",
      expr: `(${failing}) or (time() > ${cronJob("next_schedule_time")} + 600) or (${cronJob("spec_suspend")} == 1)`,
      for: "1h",
      severity: "critical",
      description: `A backup is overdue: its job fails, does not start or is suspended. See: kubectl --namespace ${namespace} get cronjobs,jobs`,
    },
    {
      alert: "EtcdBackupUnknown",
      expr: `absent(${cronJob("created")})`,
      for: "1h",
      severity: "warning",
      description:
        "Nothing reports on CronJob etcd-backup. Run kube-state-metrics on the seed, or restore the CronJob with pulumi up --refresh.",
    },
  ];
}

/** Silent for a shoot that `seedbed reconcile` has never run, which has no such Lease. */
function reconcileAlert(namespace: string): Alert {
  const renewed = `max by (namespace) (kube_lease_renew_time{lease="${RECONCILED}",namespace="${namespace}"})`;
  return {
    alert: "ReconcileOverdue",
    expr: `time() - ${renewed} > ${DAY + 2 * 3600}`,
    for: "5m",
    severity: "warning",
    description:
      "seedbed reconcile last succeeded {{ $value | humanizeDuration }} ago. seedbed status says what stopped it.",
  };
}

function certificateAlerts({ namespace, validity }: AlertSettings): Alert[] {
  const within = (seconds: number, certificates: string) => ({
    expr: `${EXPIRY}{certificates="${certificates}",namespace="${namespace}"} - time() < ${Math.floor(seconds)}`,
    for: "5m",
  });
  // A run renews a certificate only past half its life, and an alert that no run can end would be noise.
  const notice = Math.min(30 * DAY, secondsOf(validity) / 4);
  const renew = "A certificate has {{ $value | humanizeDuration }} left. Run pulumi up, which renews it.";
  const rotate = "The shoot's CAs have {{ $value | humanizeDuration }} left. Rotate them through rotation.authorities.";
  return [
    { alert: "CertificateExpiresSoon", ...within(notice, "leaves"), severity: "warning", description: renew },
    { alert: "CertificateExpiresVerySoon", ...within(notice / 4, "leaves"), severity: "critical", description: renew },
    { alert: "AuthoritiesExpireSoon", ...within(180 * DAY, "authorities"), severity: "warning", description: rotate },
  ];
}
