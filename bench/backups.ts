import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { KubeApi } from "../components/runtime/api";
import { provideImages } from "../sandbox/images/load";
import { seedNode } from "../sandbox/layout";
import { tool } from "../sandbox/tools/catalog";
import { latencies } from "./footprint";
import { steadyLoad } from "./load";
import { run, secondsFor, times } from "./measure";
import { median, type Row } from "./report";
import { Stack } from "./stack";
import { privateMemory } from "./usage";

const ADDRESS = `${seedNode.address}:9100`;
export const CREDENTIALS = { s3AccessKeyID: "benchmark", s3SecretAccessKey: randomBytes(12).toString("hex") };
const MEGABYTES = [100, 1000] as const;

/** Its schedule never comes, so that only the benchmark takes snapshots. */
export const shootWith = (continuous: boolean, restore?: object) => ({
  workerless: true,
  etcd: {
    restore,
    backup: {
      continuous,
      schedule: "0 0 29 2 *",
      recipients: [],
      s3: { endpoint: `http://${ADDRESS}`, bucket: "etcd" },
    },
  },
});

export async function withStore<T>(work: () => Promise<T>): Promise<T> {
  await provideImages([{ name: "rclone" }, { name: "node" }]);
  const folder = mkdtempSync(join(tmpdir(), "seedbed-bench-"));
  mkdirSync(join(folder, "etcd"));
  const { s3AccessKeyID: MINIO_ROOT_USER, s3SecretAccessKey: MINIO_ROOT_PASSWORD } = CREDENTIALS;
  const env = { HOME: folder, MINIO_ROOT_USER, MINIO_ROOT_PASSWORD, MINIO_BROWSER: "off", MINIO_UPDATE: "off" };
  const store = spawn(await tool("minio"), ["server", folder, "--address", ADDRESS], { env, stdio: "ignore" });
  try {
    return await work();
  } finally {
    if (store.kill()) await once(store, "exit");
    rmSync(folder, { recursive: true });
  }
}

export function backups(runs: number): Promise<Row[]> {
  return withStore(() =>
    Stack.with(shootWith(false), async (plain) => {
      await plain.configure(shootWith(false), CREDENTIALS).change("up");
      const cost = await Stack.with(shootWith(true), async (logged) => {
        await logged.configure(shootWith(true), CREDENTIALS).change("up");
        return costOfLog(logged, plain, runs);
      });
      return [...cost, ...(await growth(plain, runs))];
    }),
  );
}

/** The most private memory that some of a shoot's pods hold during `work`. */
export async function peakDuring(stack: Stack, pods: string, work: Promise<unknown>): Promise<number> {
  let peak = 0;
  const sampler = setInterval(() => void privateMemory(stack, pods).then((now) => (peak = Math.max(peak, now))), 250);
  await work.finally(() => clearInterval(sampler));
  return peak;
}

async function costOfLog(logged: Stack, plain: Stack, runs: number): Promise<Row[]> {
  const [idle, standby] = [await privateMemory(logged, "etcd-log"), await privateMemory(logged, "etcd-0", "node")];
  const results = await times(runs, async () => (await latencies([logged, plain], steadyLoad)).map(median));
  const peak = await peakDuring(logged, "etcd-log", latencies([logged], steadyLoad));
  const [values = [], baseline] = [0, 1].map((side) => results.map((pair) => pair[side] ?? NaN));
  return [
    { work: "request latency with the continuous log, against without", unit: "ms", values, baseline, target: 1.05 },
    { work: "idle memory of the log's pod", unit: "MiB", values: [idle], target: 64 },
    { work: "its peak under that load, rclone included", unit: "MiB", values: [peak], target: 64 },
    { work: "idle memory of the agent beside a member", unit: "MiB", values: [standby] },
  ];
}

async function growth(stack: Stack, runs: number): Promise<Row[]> {
  const api = await KubeApi.connect({ kubeconfig: await stack.kubeconfig() });
  const command = async (action: string, pods: string) => {
    const seconds = secondsFor(() => run(["node", "bin/seedbed.js", "backup", action, "web", "--stack", stack.name]));
    return { MiB: await peakDuring(stack, pods, seconds), s: await seconds };
  };
  const sizes = [];
  let stored = 0;
  for (const megabytes of MEGABYTES) {
    for (; stored < megabytes * 10; stored++) {
      const filler = {
        metadata: { name: `filler-${stored}` },
        data: { filler: randomBytes(75_000).toString("base64") },
      };
      await api.rest.send("POST", "/api/v1/namespaces/default/configmaps", filler);
    }
    sizes.push(
      await times(runs, async () => ({
        now: await command("now", "etcd-snapshot"),
        verify: await command("verify", "copy-verify"),
      })),
    );
  }
  const [small = [], large = []] = sizes;
  return (["now", "verify"] as const).flatMap((action) =>
    (["s", "MiB"] as const).map((unit) => ({
      work: unit === "s" ? `\`backup ${action}\` of 1 GB, against 100 MB` : "its job's peak memory",
      ...{ unit, target: MEGABYTES[1] / MEGABYTES[0] },
      values: large.map((result) => result[action][unit]),
      baseline: small.map((result) => result[action][unit]),
    })),
  );
}
