import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { alertGroups, earliest, expiryGroup } from "../../components/monitoring/alerts";
import { TARGETS } from "../../components/monitoring/targets";
import { routerAlerts } from "../../components/seed/router/monitoring";
import { tool } from "../support/api-server";
import { ROOT, run, succeeds } from "../support/stack";

const DAY = 86_400;
const up = (job, pod = "a", namespace = "web") => `up{job="${job}",namespace="${namespace}",pod="${pod}"}`;
const etcd = (metric) => `etcd_${metric}{job="etcd",namespace="web",pod="a"}`;
const backup = (metric) => `kube_cronjob_${metric}{cronjob="etcd-backup",namespace="web"}`;
/** Series have one sample a minute, from 1970. */
const always = (value) => `${value}+0x240`;
const hourly = (offset) => [0, 1, 2, 3].map((hour) => `${hour * 3600 + offset}+0x59`).join(" ");

const router = (metric) => `haproxy_frontend_${metric}_sessions{job="router",namespace="web",proxy="clients"}`;
const agent = (time) => `seedbed_etcd_${time}_timestamp_seconds{namespace="web",pod="a"}`;
const LOSS = { [agent("loss")]: always(60), [agent("restored_to")]: always(50) };

const LEASE = 'kube_lease_renew_time{lease="seedbed-reconciled",namespace="web"}';

const HEALTHY = {
  [up("router")]: always(1),
  [router("current")]: always(450),
  [router("limit")]: always(1000),
  [agent("log_stored")]: "0+60x240",
  ...Object.fromEntries(Object.values(TARGETS).map(({ job }) => [up(job), always(1)])),
  [etcd("server_has_leader")]: always(1),
  [etcd("mvcc_db_total_size_in_bytes")]: always(79),
  [etcd("server_quota_backend_bytes")]: always(100),
  [backup("created")]: always(0),
  [backup("spec_suspend")]: always(0),
  [backup("status_last_schedule_time")]: hourly(0),
  [backup("status_last_successful_time")]: hourly(5),
  [backup("next_schedule_time")]: hourly(3600),
};

/** What differs from a healthy shoot, the minute, and the alerts that fire then. */
const CASES: [string, object, number, string[], { leaves?: number; authorities?: number }?][] = [
  ["a router with no pod", { [up("router")]: undefined }, 10, ["RouterDown"]],
  ["a router that is nearly half full", { [router("current")]: always(451) }, 10, ["RouterCrowded"]],
  ["a healthy shoot", {}, 200, []],
  ...(Object.values(TARGETS) as any[])
    .filter(({ alert }) => alert)
    .map(({ job, alert }): any => [
      `${job} down while another shoot's runs`,
      { [up(job)]: always(0), [up(job, "a", "other")]: always(1) },
      16,
      [alert],
    ]),
  ["a controller manager that is down for under 15 minutes", { [up("kube-controller-manager")]: always(0) }, 14, []],
  [
    "a controller manager with no pod",
    { [up("kube-controller-manager")]: undefined },
    16,
    ["KubeControllerManagerDown"],
  ],
  ["one of two API servers down", { [up("kube-apiserver", "b")]: always(0) }, 30, []],
  ["one of several etcd members down", { [up("etcd", "b")]: always(0) }, 16, ["EtcdMemberDown"]],
  ["etcd without a leader", { [etcd("server_has_leader")]: always(0) }, 3, ["EtcdNoLeader"]],
  ["a loss of data an hour ago", LOSS, 60, ["EtcdDataLost"]],
  ["a loss of data over a day ago", { ...LOSS, [agent("loss")]: always(-DAY) }, 60, []],
  ["a log that is no longer stored", { [agent("log_stored")]: always(0) }, 8, ["EtcdLogBehind"]],
  ["etcd at 81% of its quota", { [etcd("mvcc_db_total_size_in_bytes")]: always(81) }, 16, ["EtcdNearQuota"]],
  ["etcd at 96% of its quota", { [etcd("mvcc_db_total_size_in_bytes")]: always(96) }, 3, ["EtcdAtQuota"]],
  ["backups that began to fail", { [backup("status_last_successful_time")]: always(5) }, 125, ["EtcdBackupTooOld"]],
  ["backups that never succeeded", { [backup("status_last_successful_time")]: undefined }, 125, ["EtcdBackupTooOld"]],
  [
    "backups that no longer start",
    { [backup("status_last_schedule_time")]: always(0), [backup("next_schedule_time")]: always(3600) },
    135,
    ["EtcdBackupTooOld"],
  ],
  ["suspended backups", { [backup("spec_suspend")]: always(1) }, 61, ["EtcdBackupTooOld"]],
  [
    "a daily backup that is not due yet",
    {
      [backup("status_last_schedule_time")]: always(0),
      [backup("status_last_successful_time")]: always(5),
      [backup("next_schedule_time")]: always(DAY),
    },
    200,
    [],
  ],
  [
    "a seed without kube-state-metrics",
    Object.fromEntries(
      Object.keys(HEALTHY)
        .filter((key) => key.startsWith("kube_"))
        .map((key) => [key, undefined]),
    ),
    61,
    ["EtcdBackupUnknown"],
  ],
  ["a pass a day ago", { [LEASE]: always(-DAY) }, 10, []],
  ["no pass for two days", { [LEASE]: always(-2 * DAY) }, 10, ["ReconcileOverdue"]],
  ["a certificate with 29 days left", {}, 10, ["CertificateExpiresSoon"], { leaves: 29 }],
  ["a certificate with 7 days left", {}, 10, ["CertificateExpiresSoon", "CertificateExpiresVerySoon"], { leaves: 7 }],
  ["authorities with 179 days left", {}, 10, ["AuthoritiesExpireSoon"], { authorities: 179 }],
];

describe("the alert rules under promtool", () => {
  const folder = mkdtempSync(join(tmpdir(), "seedbed-rules-"));
  const write = (name, content) => (
    writeFileSync(join(folder, name), stringify(content, { aliasDuplicateObjects: false })),
    join(folder, name)
  );
  const alerts = [
    ...alertGroups({ namespace: "web", targets: Object.values(TARGETS), backups: true, validity: "8760h" }),
    routerAlerts("web"),
  ];
  let promtool;

  before(async () => (promtool = await tool("promtool")));
  after(() => rmSync(folder, { recursive: true }));

  for (const [title, changes, minute, firing, { leaves = 365, authorities = 3650 } = {}] of CASES) {
    it(`fires ${firing.join(" and ") || "nothing"} for ${title}`, async () => {
      const inDays = (days) => earliest([new Date(days * DAY * 1000).toISOString()]);
      const groups = [expiryGroup("web", { leaves: inDays(leaves), authorities: inDays(authorities) }), ...alerts];
      await succeeds(
        run(promtool, [
          "test",
          "rules",
          write("test.yaml", {
            rule_files: [write("rules.yaml", { groups })],
            group_eval_order: groups.map(({ name }) => name),
            tests: [
              {
                interval: "1m",
                input_series: Object.entries({ ...HEALTHY, ...changes })
                  .filter(([, values]) => values)
                  .map(([series, values]) => ({ series, values })),
                promql_expr_test: [
                  {
                    expr: 'count by (alertname, namespace) (ALERTS{alertstate="firing"})',
                    eval_time: `${minute}m`,
                    exp_samples: firing.map((alert) => ({
                      labels: `{alertname="${alert}",namespace="web"}`,
                      value: 1,
                    })),
                  },
                ],
              },
            ],
          }),
        ]),
      );
    });
  }

  it("has a case for every alert", () => {
    const names = alerts.flatMap(({ rules }) => rules.map(({ alert }) => alert));
    assert.deepEqual(
      names.filter((name) => !CASES.some(([, , , firing]) => firing.includes(name))),
      [],
    );
  });

  it("parses every query of the dashboard", async () => {
    const { panels } = JSON.parse(readFileSync(join(ROOT, "docs/grafana-dashboard.json"), "utf8"));
    const rules = panels.flatMap(({ id, targets }) =>
      targets.map(({ refId, expr }) => ({
        record: `panel_${id}${refId}`,
        expr: expr.replace("$__rate_interval", "2m"),
      })),
    );
    await succeeds(
      run(promtool, ["check", "rules", write("dashboard.yaml", { groups: [{ name: "dashboard", rules }] })]),
    );
  });
});
