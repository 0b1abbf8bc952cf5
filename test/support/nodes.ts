import assert from "node:assert/strict";
import { createAuthority, issueCertificate } from "../../components/pki/certificates";
import { eventually, run, sandbox, succeeds } from "./stack";

/** What a shoot needs for a sandbox worker, which brings its own pod network and may not change the kernel's limits. */
export const FOR_WORKERS = { addons: { networkPlugin: "none" }, kubeProxy: { conntrackMaxPerCore: 0 } };

export const imageOf = async (name) => (await sandbox("images", name)).stdout.trim();

export async function ticketFor(stack, shoot, ...flags) {
  return JSON.parse(
    (await succeeds(run("node", ["bin/seedbed.js", "join", shoot, "--stack", stack.name, "--json", ...flags]))).stdout,
  );
}

export function joinWorker(name, { server, token, caCertHash }, seconds = 120, ...more) {
  const flags = [
    "--server",
    server,
    "--token",
    token,
    "--ca-cert-hash",
    caCertHash,
    "--timeout",
    `${seconds}`,
    ...more,
  ];
  return run("npm", ["run", "-s", "sandbox", "--", "worker", "add", name, ...flags]);
}

/** Joins a worker, and waits until the API server reaches it. */
export async function addWorker(stack, shoot, name, ...flags) {
  await succeeds(joinWorker(name, await ticketFor(stack, shoot), 120, ...flags));
  await tunnelWorks(await stack.shoot(shoot), name);
}

export const tunnelWorks = (shoot, node) =>
  eventually(() => shoot.text("get", "--raw", `/api/v1/nodes/${node}/proxy/healthz`, "--request-timeout=5s"), 120);

export const isReady = ({ status }) =>
  status.conditions?.some(({ type, status: value }) => type === "Ready" && value === "True") ?? false;

/** Waits until every workload in kube-system has all its pods, up to date and ready, and returns their names. */
export function addonsReady(shoot) {
  return eventually(async () => {
    const { items } = await shoot.get("deployments,daemonsets", "-n", "kube-system");
    const behind = items.filter(({ metadata, spec, status }) => {
      const counts =
        spec.replicas === undefined
          ? [status.numberReady, status.updatedNumberScheduled]
          : [status.readyReplicas, status.updatedReplicas];
      return (
        status.observedGeneration !== metadata.generation ||
        counts.some((count) => count !== (spec.replicas ?? status.desiredNumberScheduled))
      );
    });
    if (behind.length > 0) assert.fail(await shoot.text("get", "pods", "-n", "kube-system"));
    return items.map(({ metadata }) => metadata.name).sort();
  }, 150);
}

/** Starts the pod `hello`, which serves /etc on 8080, and checks what the API server and the addons do for it. */
export async function servesPods(shoot, busybox) {
  await addonsReady(shoot);
  await shoot.text(
    "run",
    "hello",
    `--image=${busybox}`,
    "--",
    "sh",
    "-c",
    "echo started; exec httpd -f -p 8080 -h /etc",
  );
  await eventually(async () => assert.equal(await shoot.text("logs", "hello"), "started\n"));
  assert.equal(await shoot.text("exec", "hello", "--", "hostname"), "hello\n");
  await eventually(async () => assert.match(await shoot.text("top", "nodes"), /\d+m/), 120);
}

/** Asks for a client certificate as a kubelet does when its own grows old. */
export async function requestCertificate(shoot, name, node) {
  await import("reflect-metadata");
  const { Pkcs10CertificateRequestGenerator } = await import("@peculiar/x509");
  const signingAlgorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const keys = await crypto.subtle.generateKey(signingAlgorithm, false, ["sign", "verify"]);
  const request = await Pkcs10CertificateRequestGenerator.create({
    name: `O=system:nodes, CN=system:node:${node}`,
    keys,
    signingAlgorithm,
  });
  await succeeds(
    shoot.attempt(
      ["create", "--validate=false", `--as=system:node:${node}`, "--as-group=system:nodes", "-f", "-"],
      JSON.stringify({
        apiVersion: "certificates.k8s.io/v1",
        kind: "CertificateSigningRequest",
        metadata: { name },
        spec: {
          request: Buffer.from(request.toString("pem")).toString("base64"),
          signerName: "kubernetes.io/kube-apiserver-client-kubelet",
          usages: ["digital signature", "client auth"],
        },
      }),
    ),
  );
}

const WEBHOOK = `require("https").createServer({ cert: process.env.CERT, key: process.env.KEY }, async (request, reply) => {
  const { apiVersion, kind, request: { uid, resource: { resource } } } = JSON.parse(Buffer.concat(await request.toArray()));
  reply.setHeader("content-type", "application/json");
  reply.end(JSON.stringify({ apiVersion, kind, response: { uid, allowed: resource !== "resourcequotas", status: { message: "refused from inside the shoot" } } }));
}).listen(8443)`;

/** Serves a webhook from a pod. Resolves with a check that the API server gets its answer. */
export async function serveWebhook(shoot, busybox) {
  const authority = await createAuthority("webhook");
  const pair = await issueCertificate(
    authority,
    { commonName: "webhook", hosts: ["webhook.kube-system.svc"], usages: ["server"] },
    3600,
  );
  const metadata = { name: "webhook", namespace: "kube-system", labels: { app: "webhook" } };
  // The sandbox has no image with a TLS server that can be scripted, so the pod borrows the machine's Node.
  const container = {
    name: "webhook",
    image: busybox,
    command: ["chroot", "/host", process.execPath, "-e", WEBHOOK],
    env: [
      { name: "CERT", value: pair.certificate },
      { name: "KEY", value: pair.privateKey },
    ],
    volumeMounts: [{ name: "host", mountPath: "/host", readOnly: true, mountPropagation: "HostToContainer" }],
  };
  await shoot.apply(
    {
      apiVersion: "v1",
      kind: "Pod",
      metadata,
      spec: { containers: [container], volumes: [{ name: "host", hostPath: { path: "/" } }] },
    },
    {
      apiVersion: "v1",
      kind: "Service",
      metadata,
      spec: { selector: metadata.labels, ports: [{ port: 443, targetPort: 8443 }] },
    },
    {
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "ValidatingWebhookConfiguration",
      metadata: { name: "webhook" },
      webhooks: [
        {
          name: "webhook.example.com",
          admissionReviewVersions: ["v1"],
          sideEffects: "None",
          rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["resourcequotas"] }],
          clientConfig: {
            service: { name: "webhook", namespace: "kube-system" },
            caBundle: Buffer.from(authority.certificate).toString("base64"),
          },
        },
      ],
    },
  );
  return async (...flags) => {
    assert.match(
      (await shoot.attempt([...flags, "create", "quota", "any", "--dry-run=server"])).output,
      /refused from inside the shoot/,
    );
  };
}
