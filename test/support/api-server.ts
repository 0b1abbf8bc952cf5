import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createAuthority, createSigningKey, issueCertificate } from "../../components/pki/certificates";
import { kubeconfig } from "../../components/pki/kubeconfig";
import { KubeApi } from "../../components/runtime/api";
import { eventually, run, sandbox, succeeds } from "./stack";

const tools = {};
export const tool = async (name) => (tools[name] ??= (await sandbox("tool", name)).stdout.trim());

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as any;
  await once(server.close(), "close");
  return port;
}

/** A real etcd and API server as plain processes on loopback, with no controllers. It needs no running sandbox. */
export async function startApiServer({
  version = "1.34.3",
  services = "100.64.0.0/13",
  flags = [],
  authorization = "--authorization-mode=RBAC",
  seconds = 180,
} = {}) {
  const [etcd, apiServer, kubectl] = [
    await tool("etcd"),
    await tool(`kube-apiserver@${version}`),
    await tool("kubectl"),
  ];
  const folder = mkdtempSync(join(tmpdir(), "seedbed-api-"));
  const file = (name, content) => (writeFileSync(join(folder, name), content, { mode: 0o600 }), join(folder, name));
  const [client, peer, port] = [await freePort(), await freePort(), await freePort()];
  const authority = await createAuthority("test");
  const server = await issueCertificate(
    authority,
    { commonName: "api", hosts: ["127.0.0.1"], usages: ["server"] },
    86_400,
  );
  const login = async (commonName, group) => {
    const client = await issueCertificate(
      authority,
      { commonName, organizations: [group], usages: ["client"] },
      86_400,
    );
    return file(
      `${commonName}.kubeconfig`,
      kubeconfig({ name: "test", server: `https://127.0.0.1:${port}`, authorities: authority.certificate, client }),
    );
  };
  const config = await login("admin", "system:masters");
  const key = file("key", createSigningKey().privateKey);
  const log = openSync(join(folder, "log"), "a");
  const processes = [
    spawn(
      etcd,
      [
        `--data-dir=${folder}/etcd`,
        "--unsafe-no-fsync",
        "--log-level=error",
        `--listen-peer-urls=http://127.0.0.1:${peer}`,
        `--listen-client-urls=http://127.0.0.1:${client}`,
        `--advertise-client-urls=http://127.0.0.1:${client}`,
      ],
      { stdio: ["ignore", log, log] },
    ),
    spawn(
      apiServer,
      [
        `--etcd-servers=http://127.0.0.1:${client}`,
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        `--secure-port=${port}`,
        `--tls-cert-file=${file("server.crt", server.certificate)}`,
        `--tls-private-key-file=${file("server.key", server.privateKey)}`,
        `--client-ca-file=${file("ca.crt", authority.certificate)}`,
        ...(authorization ? [authorization] : []),
        "--allow-privileged=true",
        "--service-account-issuer=https://test",
        `--service-account-key-file=${key}`,
        `--service-account-signing-key-file=${key}`,
        `--service-cluster-ip-range=${services}`,
        "--endpoint-reconciler-type=none",
        // Webhooks that a test registers lead nowhere, and must not be dialled.
        "--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook,ServiceAccount",
        ...flags,
      ],
      { stdio: ["ignore", log, log] },
    ),
  ];
  const stop = async () => {
    await Promise.all(processes.map((child) => child.kill("SIGKILL") && once(child, "exit")));
    rmSync(folder, { recursive: true, force: true });
  };
  const api = await KubeApi.connect({ kubeconfig: config });
  const hasExited = () => processes[1].exitCode !== null;
  const started = eventually(() => hasExited() || api.rest.text("/readyz"), seconds).then(() =>
    assert.ok(!hasExited(), "it exited"),
  );
  await started.catch(async (error) => {
    const tail = readFileSync(join(folder, "log"), "utf8").slice(-2000);
    await stop();
    throw new Error(`the API server did not start: ${error.message}\n${tail}`);
  });
  const attempt = (args, input = "") =>
    run(kubectl, ["--kubeconfig", config, "--cache-dir", folder, ...args], { input });
  return { api, login, kubeconfig: config, attempt, stop, accept: (objects) => accept(attempt, objects) };
}

/** Fails unless the server takes every object under strict validation. Only namespaces and CRDs are really stored. */
async function accept(attempt, objects) {
  const apply = (items, ...flags) =>
    items.length > 0 &&
    succeeds(
      attempt(
        ["apply", "--server-side", "--force-conflicts", "--validate=strict", ...flags, "-f", "-"],
        JSON.stringify({ apiVersion: "v1", kind: "List", items }),
      ),
    );
  const names = new Set(objects.map((object) => object.metadata?.namespace).filter(Boolean));
  const definitions = objects.filter(({ kind }) => kind === "CustomResourceDefinition");
  await apply([
    ...[...names].map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } })),
    ...definitions,
  ]);
  if (definitions.length > 0) await succeeds(attempt(["wait", "--for=condition=Established", "crd", "--all"]));
  await apply(
    objects.filter((object) => !definitions.includes(object)),
    "--dry-run=server",
  );
}
