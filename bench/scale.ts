import type { V1ConfigMap, V1DaemonSet, V1Deployment, V1Pod } from "@kubernetes/client-node";
import { setTimeout as sleep } from "node:timers/promises";
import { ROLES } from "../components/kubernetes/names";
import { KubeApi } from "../components/runtime/api";
import { waitUntil } from "../components/runtime/wait";
import { kubernetesVersion, paths } from "../sandbox/layout";
import { loadOldImages, OLD_VERSION } from "./deploying";
import { secondsFor } from "./measure";
import { percentile, type Row, sum } from "./report";
import { actingAs, PODS_A_NODE, SimulatedNodes } from "./simulated-nodes";
import { Stack } from "./stack";
import { cpuDuring, peakMemoryDuring, PROGRAMS } from "./usage";

const [FEW, MANY] = [50, 500];
const REST_MS = 30_000;
const CONFIG_MAPS = "/api/v1/namespaces/kube-public/configmaps";

/** metrics-server's pod would be simulated too, and an API that never answers stalls the garbage collector. */
const shootOf = (size: string, version = OLD_VERSION) => ({
  version,
  size,
  addons: { metricsServer: { enabled: false } },
});

/** One shoot of each size, at the nodes that the size is for. */
export async function scale(): Promise<Row[]> {
  await loadOldImages();
  const [few, many] = [await measure("small", FEW), await measure("medium", MANY, upgrade)];
  const growth = (work: string, unit: Row["unit"], of: (result: typeof few) => number): Row => ({
    work: `${work}, ${MANY} nodes against ${FEW}`,
    unit,
    values: [of(many)],
    baseline: [of(few)],
    target: MANY / FEW,
  });
  return [
    ...few.rows,
    ...many.rows,
    growth("time until all pods are ready", "s", ({ seconds }) => seconds),
    growth("peak memory", "MiB", ({ memory }) => memory),
  ];
}

export function measure(size: string, count: number, then?: (stack: Stack, api: KubeApi) => Promise<Row[]>) {
  return Stack.with(shootOf(size), async (stack) => {
    await stack.change("up");
    const kubeconfig = await stack.kubeconfig();
    const api = await KubeApi.connect({ kubeconfig: actingAs(kubeconfig, "client", ROLES.admin.group) });
    const nodes = await SimulatedNodes.start(api, kubeconfig, stack.folder);
    try {
      const client = new Client(api);
      let seconds = 0;
      let resting: number[] = [];
      const peaks = await peakMemoryDuring(stack, async () => {
        seconds = await secondsFor(() => nodes.growTo(count).then(() => allReady(api, count)));
        resting = await cpuDuring([stack], PROGRAMS, () => sleep(REST_MS)).then(([own = []]) => own);
      }).finally(() => client.stop());
      const at = `\`${size}\`, ${count} nodes and ${count * PODS_A_NODE} pods`;
      const rows: Row[] = [
        {
          work: `${at}: 99th percentile of single-object calls`,
          unit: "ms",
          values: [percentile(client.latencies, 99)],
          target: 1000,
        },
        ...(await faults(stack, api, client)),
        ...PROGRAMS.flatMap((program, index): Row[] => [
          { work: `${program}: peak memory`, unit: "MiB", values: [peaks[index] ?? NaN] },
          { work: `${program}: CPU at rest`, unit: "m", values: [resting[index] ?? NaN] },
        ]),
        { work: "etcd's database", unit: "MiB", values: [await databaseSize(api)] },
      ];
      const memory = sum(peaks);
      return { rows: [...rows, ...((await then?.(stack, api)) ?? [])], seconds, memory };
    } finally {
      nodes.stop();
    }
  });
}

async function upgrade(stack: Stack, api: KubeApi): Promise<Row[]> {
  const client = new Client(api);
  const { seconds } = await stack.configure(shootOf("medium", kubernetesVersion)).change("up");
  // Longer than a node may be silent.
  await sleep(130_000);
  await client.stop();
  return [
    { work: "its upgrade from 1.33 to 1.34", unit: "s", values: [seconds] },
    ...(await faults(stack, api, client)),
  ];
}

/** Writes a numbered ConfigMap and reads it, five times a second. */
class Client {
  readonly latencies: number[] = [];
  readonly acknowledged: string[] = [];
  failed = 0;
  private readonly calls: Promise<unknown>[] = [];
  private readonly timer: NodeJS.Timeout;

  constructor(api: KubeApi) {
    const timed = async (call: () => Promise<unknown>) => {
      // A call that fails counts as never answered.
      const index = this.latencies.push(Infinity) - 1;
      this.latencies[index] = (await secondsFor(call)) * 1000;
    };
    const visit = async (name: string) => {
      await timed(() => api.rest.send("POST", CONFIG_MAPS, { metadata: { name } }));
      this.acknowledged.push(name);
      await timed(() => api.rest.send("GET", `${CONFIG_MAPS}/${name}`));
    };
    const start = Date.now();
    this.timer = setInterval(
      () => this.calls.push(visit(`write-${start}-${this.calls.length}`).catch(() => this.failed++)),
      200,
    );
  }

  async stop(): Promise<void> {
    clearInterval(this.timer);
    await Promise.all(this.calls);
  }
}

async function allReady(api: KubeApi, nodes: number): Promise<void> {
  const missing = await waitUntil(1800, async () => {
    const apps = await api.rest.list<V1Deployment>("/apis/apps/v1/namespaces/default/deployments");
    const agents = await api.rest.list<V1DaemonSet>("/apis/apps/v1/daemonsets");
    const counts = [
      ...apps.map(({ status }) => status?.readyReplicas),
      ...agents.map(({ status }) => status?.numberReady),
    ];
    const ready = sum(counts.map((count) => count ?? 0));
    return ready >= nodes * PODS_A_NODE ? undefined : `${ready} pods are ready`;
  });
  if (missing) throw new Error(`the shoot did not fill: ${missing}`);
}

async function faults({ namespace }: Stack, api: KubeApi, client: Client): Promise<Row[]> {
  const seed = await KubeApi.connect({ kubeconfig: paths.seedKubeconfig });
  const pods = await seed.rest.list<V1Pod>(`/api/v1/namespaces/${namespace}/pods`);
  const restarts = pods
    .flatMap(({ status }) => status?.containerStatuses ?? [])
    .reduce((total, one) => total + one.restartCount, 0);
  const lost = await api.rest.get<{ items: unknown[] }>(
    "/api/v1/events?fieldSelector=reason=NodeNotReady,involvedObject.kind=Node",
  );
  const stored = new Set((await api.rest.list<V1ConfigMap>(CONFIG_MAPS)).map(({ metadata }) => metadata?.name));
  const counts = {
    restarts,
    "nodes marked lost": lost?.items.length ?? NaN,
    [`writes lost, of ${client.acknowledged.length}`]: client.acknowledged.filter((name) => !stored.has(name)).length,
  };
  return [
    ...Object.entries(counts).map(([work, count]): Row => ({ work, unit: "", values: [count], target: 0 })),
    { work: "calls that failed", unit: "", values: [client.failed] },
  ];
}

async function databaseSize(api: KubeApi): Promise<number> {
  return Number(/^apiserver_storage_size_bytes\S* (\S+)/m.exec(await api.rest.text("/metrics"))?.[1]) / 2 ** 20;
}
