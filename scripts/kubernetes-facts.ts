/** Asks the real Kubernetes binaries for their feature gates, admission plugins and flags, and writes components/spec/kubernetes-facts.json. */
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { get } from "node:https";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { mapValues } from "../components/spec/values";
import { tool } from "../sandbox/tools/catalog";

/** A patch of each supported minor: from conda-forge up to 1.34, then built from source. */
const VERSIONS = ["1.30.3", "1.31.4", "1.32.3", "1.33.4", "1.34.3", "1.35.4", "1.36.3", "1.37.2"];
const PROGRAMS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"] as const;

/** A mark by name: `o` for present, `T` or `F` for a gate that is locked to true or false. */
type Marks = Map<string, string>;

const folder = mkdtempSync(join(tmpdir(), "seedbed-facts-"));

function output(program: string, ...args: string[]): string {
  const { stdout, stderr } = spawnSync(program, args, { encoding: "utf8", timeout: 60_000 });
  return stdout + stderr;
}

const present = (names: Iterable<string>): Marks => new Map([...names].map((name) => [name, "o"]));
const matches = (content: string, pattern: RegExp): string[] =>
  [...content.matchAll(pattern)].map(([, name = ""]) => name);

/** The help leaves out stable and deprecated gates; a running controller manager's metrics list them all. */
async function gatesInMetrics(program: string): Promise<string[]> {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), "close");
  const server = `https://127.0.0.1:${port}`;
  const serving = ["--bind-address=127.0.0.1", `--secure-port=${port}`, "--authorization-always-allow-paths=/metrics"];
  // It needs an API server only to lead, so it is pointed at itself.
  const child = spawn(program, [`--master=${server}`, ...serving], { stdio: "ignore" });
  try {
    for (let attempt = 0; attempt < 120; attempt++, await sleep(500)) {
      const request = get(`${server}/metrics`, { rejectUnauthorized: false });
      const body = await once(request, "response")
        .then(([response]) => text(response))
        .catch(() => "");
      const names = matches(body, /^kubernetes_feature_enabled\{name="(\w+)"/gm);
      if (names.length > 0) return names;
    }
    throw new Error(`${program} served no metrics`);
  } finally {
    child.kill("SIGKILL");
  }
}

/** Offers all gates with each value, and strikes out those that the program objects to. With no etcd given, it never starts. */
function probeGates(apiServer: string, names: readonly string[]): Marks {
  const marks = present(names);
  const common = [`--cert-dir=${folder}`, "--advertise-address=127.0.0.1"];
  for (const value of [true, false]) {
    for (let objected = true; objected;) {
      const open = [...marks].filter(([, mark]) => mark === "o").map(([name]) => `${name}=${value}`);
      const answer = output(apiServer, ...common, `--feature-gates=${open.join(",")}`);
      const unknown = matches(answer, /unrecognized feature gate: (\w+)/g);
      const locked = matches(answer, /cannot set feature gate (\w+) to \w+, feature is locked/g);
      unknown.forEach((name) => marks.delete(name));
      locked.forEach((name) => marks.set(name, value ? "F" : "T"));
      objected = unknown.length + locked.length > 0;
    }
  }
  return marks;
}

async function factsOf(version: string): Promise<Record<string, Marks>> {
  const helps: Record<string, string> = {};
  for (const name of PROGRAMS) helps[name] = output(await tool(name, version), "--help");
  const listed = matches(Object.values(helps).join("\n"), /^\s+(?:kube:)?(\w+)=true\|false \(/gm);
  const served = await gatesInMetrics(await tool("kube-controller-manager", version));
  const [plugins] = matches(helps["kube-apiserver"] ?? "", /Comma-delimited list of admission plugins: ([\w, ]+)\./g);
  return {
    featureGates: probeGates(await tool("kube-apiserver", version), [...listed, ...served]),
    admissionPlugins: present(plugins?.split(", ") ?? []),
    ...mapValues(helps, (help) => present(matches(help, /^ {2}(?:-\w, | {4})--([\w-]+)/gm))),
  };
}

async function main(): Promise<void> {
  const facts: Record<string, Marks>[] = [];
  for (const version of VERSIONS) facts.push(await factsOf(version));
  const tables = mapValues(facts[0] ?? {}, (_, table) => {
    const columns = facts.map((ofVersion) => ofVersion[table] ?? present([]));
    const names = [...new Set(columns.flatMap((marks) => [...marks.keys()]))].sort();
    return Object.fromEntries(names.map((name) => [name, columns.map((marks) => marks.get(name) ?? "-").join("")]));
  });
  const file = join(__dirname, "../components/spec/kubernetes-facts.json");
  writeFileSync(file, `${JSON.stringify({ versions: VERSIONS, ...tables }, undefined, 2)}\n`);
}

void main().finally(() => rmSync(folder, { recursive: true }));
