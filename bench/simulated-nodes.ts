/** Nodes and pods that exist only in the API. kwok reports their status and renews their leases. */
import { spawn } from "node:child_process";
import { readdirSync, writeFileSync } from "node:fs";
import { type ClientHttp2Session, connect } from "node:http2";
import { dirname, join } from "node:path";
import { parse, stringify } from "yaml";
import { ROLES } from "../components/kubernetes/names";
import type { KubeApi } from "../components/runtime/api";
import { run } from "./measure";

const PODS_A_DEPLOYMENT = 80;
/** Those of the default addons. */
const AGENTS_A_NODE = 4;
export const PODS_A_NODE = 20;

interface Kubeconfig {
  clusters: [{ cluster: Record<string, string> }];
  users: [{ user: Record<string, string> }];
}

const NODE_GROUP = "system:nodes";

/** The stack's kubeconfig is in `system:masters`, whose calls the API server never queues or throttles. */
export function actingAs(kubeconfig: string, name: string, ...groups: string[]): string {
  const parsed = parse(kubeconfig) as Kubeconfig;
  Object.assign(parsed.users[0].user, { as: name, "as-groups": groups });
  return stringify(parsed);
}

export class SimulatedNodes {
  count = 0;
  private readonly kubelets: ClientHttp2Session[] = [];
  private isStopped = false;

  private constructor(
    private readonly api: KubeApi,
    private readonly kubeconfig: Kubeconfig,
    private readonly stopKwok: () => void,
  ) {}

  static async start(api: KubeApi, kubeconfig: string, folder: string): Promise<SimulatedNodes> {
    const kwok = (await run(["npm", "run", "-s", "sandbox", "--", "tool", "kwok"])).stdout.trim();
    const stages = readdirSync(dirname(kwok)).filter((name) => name.endsWith(".yaml"));
    const file = join(folder, "kwok.kubeconfig");
    // It is queued as nodes are, but needs more rights than any one of them has.
    writeFileSync(file, actingAs(kubeconfig, "kwok", NODE_GROUP, ROLES.admin.group), { mode: 0o600 });
    const flags = [`--kubeconfig=${file}`, "--manage-all-nodes", "--node-lease-duration-seconds=40"];
    const child = spawn(kwok, [...flags, ...stages.map((name) => `--config=${join(dirname(kwok), name)}`)], {
      stdio: "ignore",
    });
    return new SimulatedNodes(api, parse(kubeconfig) as Kubeconfig, () => child.kill());
  }

  /** Adds nodes, and Deployments with a Service each to fill them. The controllers do the rest. */
  async growTo(total: number): Promise<void> {
    const deployments = (nodes: number) => (nodes * (PODS_A_NODE - AGENTS_A_NODE)) / PODS_A_DEPLOYMENT;
    const before = this.count;
    for (; this.count < total; this.count++) await this.addNode(`node-${this.count}`);
    for (let index = deployments(before); index < deployments(total); index++) await this.addApp(`app-${index}`);
  }

  private async addNode(name: string): Promise<void> {
    const labels = { "kubernetes.io/os": "linux", "kubernetes.io/hostname": name };
    const room = { cpu: "16", memory: "64Gi", pods: "110" };
    await this.api.rest.send("POST", "/api/v1/nodes", {
      metadata: { name, labels },
      status: { capacity: room, allocatable: room },
    });
    this.watchAs(name, this.count);
  }

  /** kwok has one watch for all nodes, where each kubelet has a connection and watches of its own. */
  private watchAs(node: string, index: number): void {
    if (this.isStopped) return;
    const [{ cluster }, { user }] = [this.kubeconfig.clusters[0], this.kubeconfig.users[0]];
    const pem = (text = "") => Buffer.from(text, "base64");
    const session = connect(this.api.server, {
      ca: pem(cluster["certificate-authority-data"]),
      cert: pem(user["client-certificate-data"]),
      key: pem(user["client-key-data"]),
    });
    this.kubelets[index] = session;
    session
      .on("error", () => undefined)
      .once("close", () => setTimeout(() => this.watchAs(node, index), 1000 + index * 10));
    for (const what of [
      `pods?fieldSelector=spec.nodeName=${node}&`,
      `nodes?fieldSelector=metadata.name=${node}&`,
      "services?",
    ]) {
      const headers = {
        ":path": `/api/v1/${what}watch=1&resourceVersion=0`,
        accept: "application/vnd.kubernetes.protobuf",
        "impersonate-user": `system:node:${node}`,
        "impersonate-group": NODE_GROUP,
      };
      session
        .request(headers)
        .on("error", () => undefined)
        .once("close", () => session.destroy())
        .resume();
    }
  }

  private async addApp(name: string): Promise<void> {
    const labels = { app: name };
    const containers = [
      { name, image: "example.com/app:1", resources: { requests: { cpu: "100m", memory: "128Mi" } } },
    ];
    const template = { metadata: { labels }, spec: { containers } };
    await this.api.rest.send("POST", "/apis/apps/v1/namespaces/default/deployments", {
      metadata: { name },
      spec: { replicas: PODS_A_DEPLOYMENT, selector: { matchLabels: labels }, template },
    });
    await this.api.rest.send("POST", "/api/v1/namespaces/default/services", {
      metadata: { name },
      spec: { selector: labels, ports: [{ port: 80 }] },
    });
  }

  stop(): void {
    this.isStopped = true;
    this.stopKwok();
    for (const session of this.kubelets) session.destroy();
  }
}
