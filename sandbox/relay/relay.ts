import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, type AddressInfo, type Server } from "node:net";
import { join } from "node:path";
import { quote } from "shell-quote";
import { paths } from "../layout";
import { createCgroup, removeCgroups } from "../machine/cgroups";
import { seed } from "../machine/machine";
import { SandboxError } from "../support/errors";
import { writeFile } from "../support/files";
import { processFacts, readIfPresent } from "../support/process";
import { typescriptProgram } from "../support/typescript";

/** No worker can have this name. */
const CGROUP = "loopback_relay";
const recordFile = join(paths.state, "relay.json");

interface RelayRecord {
  readonly target: string;
  readonly port: number;
  readonly pid: number;
  readonly startTime?: string;
}

/** Makes an endpoint inside the sandbox reachable on a loopback port, outside and inside alike, and returns the port. */
export async function relayTo(endpoint: URL): Promise<number> {
  const last = JSON.parse(readIfPresent(recordFile) ?? "null") as RelayRecord | null;
  if (last?.target === endpoint.host && processFacts(last.pid)?.startTime === last.startTime) return last.port;
  await removeCgroups(CGROUP);
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  try {
    const { port } = listener.address() as AddressInfo;
    const pid = await startRelay(listener, endpoint);
    const record: RelayRecord = { target: endpoint.host, port, pid, startTime: processFacts(pid)?.startTime };
    writeFile(recordFile, JSON.stringify(record));
    return port;
  } finally {
    listener.close();
  }
}

async function startRelay(listener: Server, { hostname, port }: URL): Promise<number> {
  const joinCgroup = createCgroup(CGROUP).map(({ directory }) => `echo 0 >${quote([join(directory, "cgroup.procs")])}`);
  const program = [
    "nsenter",
    `--target=${seed.requirePid()}`,
    "--net",
    ...typescriptProgram("relay/main.ts"),
    hostname,
    port || "443",
  ];
  const relay = spawn("sh", ["-c", [...joinCgroup, 'exec "$@"'].join(" && "), "-", ...program], {
    detached: true,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  relay.send("listener", listener);
  const [answer] = (await Promise.race([once(relay, "message"), once(relay, "exit")])) as unknown[];
  if (answer !== "listening" || !relay.pid)
    throw new SandboxError("the loopback relay did not start; run the command again");
  relay.disconnect();
  relay.unref();
  return relay.pid;
}
