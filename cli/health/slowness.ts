/** What is likely to make a shoot's API slow, by its own metrics and etcd's. They count from each program's start. */
import { get } from "node:http";
import { text } from "node:stream/consumers";
import { duplexPair } from "node:stream";
import { FOUNDER, HEALTH_PORT } from "../../components/kubernetes/etcd";
import { API_SERVER, listed } from "../../components/kubernetes/names";
import { parseQuantity } from "../../components/kubernetes/units";
import type { KubeApi } from "../../components/runtime/api";
import { type Sample, samplesOf } from "../../components/runtime/metrics";
import { forward } from "../../components/runtime/port-forward";

/** etcd asks for 10 ms at the 99th percentile. This is the first bucket that is clearly worse. */
const SLOW_DISK = { seconds: "0.032", share: 0.05, leastWrites: 200 };
const NEAR_LIMIT = 0.9;
const SLOW_WEBHOOK = { seconds: 1, share: 0.01 };
const ETCD_MS = 5000;

export interface Measured {
  /** In Prometheus' text format. Empty if it could not be read. */
  readonly metrics: string;
  /** In bytes. */
  readonly memoryLimit?: number;
}

const sum = (samples: readonly Sample[]) => samples.reduce((total, { value }) => total + value, 0);
const named = (samples: readonly Sample[], label: string) => [
  ...new Set(samples.filter(({ value }) => value > 0).map(({ labels }) => labels[label] ?? "")),
];

export function slowness(apiServer: Measured, etcd: Measured): string[] {
  const of = (metric: string) => samplesOf(apiServer.metrics, `apiserver_${metric}`);
  const syncs = (part: string) => samplesOf(etcd.metrics, `etcd_disk_wal_fsync_duration_seconds_${part}`);
  const [all, quick] = [
    sum(syncs("count")),
    sum(syncs("bucket").filter(({ labels }) => labels.le === SLOW_DISK.seconds)),
  ];
  const memory = Object.entries({ [API_SERVER]: apiServer, etcd }).flatMap(
    ([name, { metrics, memoryLimit = Infinity }]) => {
      const share = sum(samplesOf(metrics, "process_resident_memory_bytes")) / memoryLimit;
      return share > NEAR_LIMIT
        ? `${name} uses ${Math.round(share * 100)} % of its memory limit; raise that in resources, or raise size`
        : [];
    },
  );
  const refused = of("flowcontrol_rejected_requests_total");
  const durations = of("admission_webhook_admission_duration_seconds_bucket");
  const calls = (name: string, within: number) =>
    sum(durations.filter(({ labels }) => labels.name === name && (Number(labels.le) || Infinity) === within));
  const slow = named(durations, "name")
    .map((name) => ({
      name,
      total: calls(name, Infinity),
      late: calls(name, Infinity) - calls(name, SLOW_WEBHOOK.seconds),
    }))
    .filter(({ total, late }) => late / total > SLOW_WEBHOOK.share);
  return [
    ...(all >= SLOW_DISK.leastWrites && 1 - quick / all > SLOW_DISK.share
      ? [
          `etcd's disk took over 32 ms for ${Math.round((1 - quick / all) * 100)} % of its writes, and etcd needs 10 ms; give its volume more IOPS`,
        ]
      : []),
    ...memory,
    ...(sum(refused) > 0
      ? [
          `the API server has throttled ${sum(refused)} requests of the FlowSchemas ${listed(named(refused, "flow_schema"))}; calm those clients, or raise size`,
        ]
      : []),
    ...slow.map(
      ({ name, total, late }) =>
        `webhook ${name} took over 1 s for ${late} of ${total} calls; start its pods, or lower its timeoutSeconds`,
    ),
  ];
}

/** Through the seed's API, since the namespace's network policies keep its proxy out. */
async function etcdMetrics(seed: KubeApi, namespace: string): Promise<string> {
  const [near, far] = duplexPair();
  try {
    return await new Promise<string>((resolve, reject) => {
      forward(seed.rest.login, { namespace, name: FOUNDER }, HEALTH_PORT, far).catch(reject);
      const options = { path: "/metrics", createConnection: () => near, signal: AbortSignal.timeout(ETCD_MS) };
      get(options, (response) => resolve(text(response))).on("error", reject);
    });
  } finally {
    far.destroy();
  }
}

export async function askSlowness(seed: KubeApi, shoot: KubeApi, namespace: string): Promise<string[]> {
  const measure = async (kind: "Deployment" | "StatefulSet", name: string, metrics: Promise<string>) => {
    const [workload, read] = await Promise.all([seed.get(kind, { namespace, name }), metrics.catch(() => "")]);
    const limit = workload?.spec?.template.spec?.containers[0]?.resources?.limits?.memory;
    return { metrics: read, memoryLimit: parseQuantity(limit ?? "") };
  };
  return slowness(
    ...(await Promise.all([
      measure("Deployment", API_SERVER, shoot.rest.text("/metrics")),
      measure("StatefulSet", "etcd", etcdMetrics(seed, namespace)),
    ])),
  );
}
