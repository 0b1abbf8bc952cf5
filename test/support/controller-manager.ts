import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { kubeControllerManagerCommand, MOUNTS } from "../../components/control-plane/controller-manager/command";
import { createAuthority, createSigningKey, issueCertificate } from "../../components/pki/certificates";
import { freePort, startApiServer, tool } from "./api-server";
import { eventually } from "./stack";

/** Runs our command line with the real binary, against an API server of the same version, until it has given a node its pod range. */
export async function proveControllerManager(version) {
  const folder = mkdtempSync(join(tmpdir(), "seedbed-kcm-"));
  const put = (path, content) => {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content, { mode: 0o600 });
  };
  const [authority, tokens] = [await createAuthority("test"), createSigningKey()];
  const server = await issueCertificate(authority, { commonName: "kube-controller-manager", usages: ["server"] }, 3600);
  for (const mount of [MOUNTS.ca, MOUNTS.clientCA]) {
    put(`${mount}/ca.crt`, authority.certificate);
    put(`${mount}/ca.key`, authority.privateKey);
  }
  put(`${MOUNTS.server}/kube-controller-manager-server.crt`, server.certificate);
  put(`${MOUNTS.server}/kube-controller-manager-server.key`, server.privateKey);
  put(`${MOUNTS.serviceAccountKey}/id_rsa`, tokens.privateKey);
  put("tokens.pub", tokens.publicKey);
  const program = await tool(`kube-controller-manager@${version}`);
  const cluster = await startApiServer({ version, flags: [`--service-account-key-file=${folder}/tokens.pub`] });
  put(`${MOUNTS.kubeconfig}/kubeconfig`, readFileSync(cluster.kubeconfig));

  const config = {
    nodeCIDRMaskSize: 26,
    podEvictionTimeout: "3m",
    featureGates: { RotateKubeletServerCertificate: true },
  };
  const [, ...flags] = kubeControllerManagerCommand({
    version,
    namespace: "test",
    networks: { pods: "100.96.0.0/11", services: "100.64.0.0/13" },
    config,
  });
  // Only what would touch this machine is moved: the mounts, the listener and the plugin folder.
  const local = [
    "--bind-address=127.0.0.1",
    `--secure-port=${await freePort()}`,
    `--flex-volume-plugin-dir=${folder}/plugins`,
  ];
  const child = spawn(program, [...flags.map((flag) => flag.replace("=/", `=${folder}/`)), ...local], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  let log = "";
  child.stderr.on("data", (data) => (log += data));
  try {
    await cluster.api.rest.send("POST", "/api/v1/nodes", { metadata: { name: "one" } });
    const podRange = async () => ((await cluster.api.rest.get("/api/v1/nodes/one")) as any).spec.podCIDR;
    await eventually(async () => child.exitCode !== null || (await podRange()) !== undefined, 120).catch(
      () => undefined,
    );
    assert.equal(await podRange(), "100.96.0.0/26", `${log.slice(0, 500)}\n...\n${log.slice(-2000)}`);
  } finally {
    if (child.kill("SIGKILL")) await once(child, "exit");
    await cluster.stop();
    rmSync(folder, { recursive: true });
  }
}
