import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { encode, Etcd } from "./etcd";
import { etcdEnvironment, reasonOf } from "./programs";

/** Runs an etcd on a data folder for as long as `work` takes. It listens on loopback only, so no client sees it. */
export async function withPrivateEtcd<T>(folder: string, work: (etcd: Etcd) => Promise<T>): Promise<T> {
  const [client = "", peer] = (await freePorts(2)).map((port) => `http://127.0.0.1:${port}`);
  const flags = [
    ...[`--data-dir=${folder}`, `--listen-client-urls=${client}`, `--advertise-client-urls=${client}`],
    ...[`--listen-peer-urls=${peer}`, "--log-level=error", "--heartbeat-interval=10", "--election-timeout=50"],
    // The member that gets the folder has the real quota.
    ...["--quota-backend-bytes=-1", `--max-request-bytes=${2 ** 24}`],
  ];
  const child = spawn("etcd", flags, { env: etcdEnvironment(), stdio: ["ignore", "ignore", "pipe"] });
  let complaint = "";
  child.stderr.on("data", (text) => (complaint = String(text).trim().slice(0, 500)));
  const closed = once(child, "close").catch((error) => void (complaint = reasonOf(error)));
  const etcd = new Etcd(client);
  try {
    while (!(await etcd.call("kv/range", { key: encode("health") }).catch(() => false))) {
      if (await Promise.race([closed.then(() => true), sleep(100)]))
        throw new Error(`etcd cannot open it: ${complaint}`);
    }
    return await work(etcd);
  } finally {
    child.kill();
    await closed;
  }
}

export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer());
  await Promise.all(servers.map((server) => once(server.listen(0, "127.0.0.1"), "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}
