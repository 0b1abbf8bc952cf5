import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { tool } from "../../sandbox/tools/catalog";
import { FOR_HOSTS, mirrorOf, SSH, sshCredentials, startHosts } from "../support/hosts";
import { loadVersion } from "../support/images";
import {
  asRoot,
  ENDPOINT,
  fetchFrom,
  install,
  kubeadmCluster,
  pushControlPlane,
  startBalancer,
} from "../support/kubeadm";
import { addonsReady, isReady, serveWebhook, tunnelWorks } from "../support/nodes";
import { request, site, startClient } from "../support/site";
import { eventually, kubectl, sandbox, seed, succeeds, TestStack } from "../support/stack";
import { startWriter } from "../support/writer";

const [OLD, NEW, BUSYBOX] = ["1.33.4", "1.34.3", "sandbox.local/library/busybox:1.37.0-musl"];
const NODES = ["master", "worker"];

// Each test goes on from the one before.
describe("a kubeadm cluster that moves in and out", () => {
  let stack, hosts, nodeSettings, balancer, cluster, webhookAnswers, token, writer, client, printed, web;
  const at = (...path) => join(stack.folder, ...path);
  const configure = () => stack.configure({ shoots: { web }, credentials: web.workers && { web: sshCredentials() } });
  /** The command of a printed step. */
  const commandIn = (text, start) => text.split("\n").find((line) => line.startsWith(start));
  const step = (start) => asRoot("master", `cd /root; ${commandIn(printed.steps.join("\n"), start)}`);

  async function importing() {
    stack.configure({});
    const flags = ["--from", at("kubernetes"), "--snapshot", at("snapshot.db"), "--json"];
    const { stdout, output } = await succeeds(stack.seedbed("import", "web", ...flags));
    assert.doesNotMatch(output + JSON.stringify(await stack.state()), /PRIVATE KEY|a2tra2tr/);
    web = (printed = JSON.parse(stdout)).config;
  }
  async function takeSnapshot() {
    await step("etcdctl");
    await asRoot("master", "mkdir -p /root/out; mv /root/snapshot.db /root/out");
    await fetchFrom("master", "/root/out", stack.folder);
  }
  async function stopOld() {
    await step("cd /etc/kubernetes/manifests");
    await asRoot("master", "while grep -qsx kube-apiserver /proc/[0-9]*/comm; do sleep 0.2; done");
  }
  /** What a move must leave alone. */
  async function running() {
    const pods = (await cluster.get("pods", "-A")).items.filter(({ metadata }) =>
      /^(site|webhook|kube-proxy|coredns)/.test(metadata.name),
    );
    return {
      pods: pods.map(({ metadata, status }) => [metadata.name, metadata.uid, status.containerStatuses[0].containerID]),
      kubelets: await Promise.all(NODES.map((name) => asRoot(name, "systemctl show -p MainPID kubelet"))),
    };
  }
  async function isWhole(before, since) {
    await eventually(() => writer.counts.times.at(-1) > Date.now() - 2000);
    await eventually(() => webhookAnswers("--kubeconfig", cluster.kubeconfig));
    assert.equal(atob((await cluster.get("secret", "old")).data.word), "kept");
    const review = { apiVersion: "authentication.k8s.io/v1", kind: "TokenReview", spec: { token } };
    assert.match(
      (await cluster.attempt(["create", "-f-", "-oyaml"], JSON.stringify(review))).output,
      /authenticated: true/,
    );
    // Only a kubelet that watches the new API server starts it, and only the controllers make its pod.
    await cluster.text(
      "create",
      "job",
      `after-${since}`,
      `--image=${BUSYBOX}`,
      "--",
      "nslookup",
      "kubernetes.default.svc.old.example",
    );
    await cluster.text("wait", "--for=condition=Complete", `job/after-${since}`, "--timeout=2m");
    assert.match(await cluster.text("logs", `job/after-${since}`), /100\.72\.0\.1/);
    assert.deepEqual([await running(), client.failed, (await writer.survey()).lost], [before, [], []]);
    const times = writer.counts.times.filter((time) => time > since - 3000);
    const gap = Math.max(...times.slice(1).map((time, index) => time - times[index]));
    console.log(`      ${Math.round(gap / 1000)} s without an API; the app has answered ${client.answered} requests`);
  }

  before(async () => {
    [stack, hosts] = await Promise.all([TestStack.create("moving"), startHosts(...NODES), loadVersion(OLD)]);
    await mirrorOf(NEW);
    nodeSettings = await mirrorOf(OLD);
    for (const version of [OLD, NEW]) await pushControlPlane(version);
    (balancer = startBalancer()).lead(hosts.master.address, 6443);
    await kubeadmCluster("master", "worker", OLD, nodeSettings);
    await fetchFrom("master", "/etc/kubernetes", at("kubernetes"));
    cluster = kubectl(at("kubernetes/admin.conf"));
    await install("worker", process.execPath, process.execPath);
    token = await cluster.token("--duration=24h");
    await cluster.text("create", "secret", "generic", "old", "--from-literal=word=kept");
    await cluster.apply(...site(BUSYBOX));
    await eventually(async () => (await cluster.get("nodes")).items.every(isReady), 120);
    webhookAnswers = await serveWebhook(cluster, BUSYBOX);
    await cluster.text("rollout", "status", "deployment/site", "--timeout=3m");
    await addonsReady(cluster);
    await eventually(webhookAnswers);
    const rule = {
      apiGroups: ["", "apps"],
      apiVersions: ["v1"],
      operations: ["CREATE"],
      resources: ["pods", "deployments", "daemonsets"],
    };
    const patch = [{ op: "add", path: "/webhooks/0/rules/-", value: rule }];
    await cluster.text("patch", "validatingwebhookconfiguration/webhook", "--type=json", "-p", JSON.stringify(patch));
    await eventually(() => request(hosts.worker.address));
    [writer, client] = [startWriter(cluster.kubeconfig), startClient(hosts.worker.address)];
  });

  after(async () => {
    if (client) client.isOn = false;
    await writer?.stop();
    balancer?.stop();
    for (const name of process.env.SEEDBED_TEST_KEEP ? [] : NODES) await sandbox("host", "remove", name);
    await stack?.remove();
  });

  it("gets a block with its own settings, which a rehearsal proves while it serves", async () => {
    await importing();
    assert.deepEqual(
      [
        web.version,
        web.clusterDomain,
        web.endpoint,
        web.networks.services,
        web.podSecurity,
        web.kubeAPIServer.extraArgs,
      ],
      [
        OLD,
        "old.example",
        { host: ENDPOINT.host, port: ENDPOINT.port },
        ["100.72.0.0/16"],
        { enforce: "privileged" },
        { "event-ttl": "2h" },
      ],
    );
    await takeSnapshot();
    const { findings } = JSON.parse((await stack.seedbed("rehearse", "web", "--json")).stdout);
    web.kubelet = { ...FOR_HOSTS.kubelet, failSwapOn: false };
    assert.deepEqual(
      findings.map(({ name }) => name).sort(),
      Object.keys(web.kubelet)
        .map((field) => `kubelet/${field}`)
        .sort(),
    );
    configure();
    assert.match((await succeeds(stack.seedbed("rehearse", "web"))).stdout, /^Nothing breaks/);
    assert.equal(writer.counts.failedWrites, 0);
  });

  it("is not taken over while it answers, or from an old snapshot, and goes back from that cut-over", async () => {
    const before = await running();
    assert.match((await stack.attempt("up")).output, /the old API server still answers/);
    const since = Date.now();
    await stopOld();
    assert.match((await stack.attempt("up")).output, /has taken writes since revision/);
    await asRoot("master", commandIn(printed.wayBack, "cd /etc/kubernetes"));
    await isWhole(before, since);
    await succeeds(stack.attempt("destroy"));
    await importing();
  });

  it("moves in, with its nodes and pods untouched", async () => {
    const [before, since] = [await running(), Date.now()];
    await stopOld();
    await takeSnapshot();
    const leading = eventually(async () => {
      const { status } = await seed.get("-n", stack.namespace("web"), "service/kube-apiserver");
      balancer.lead(status.loadBalancer.ingress[0].ip, ENDPOINT.port);
    }, 300);
    await Promise.all([stack.up(), leading]);
    await asRoot("master", "mv /etc/kubernetes/manifests/etcd.yaml /etc/kubernetes");
    await isWhole(before, since);
    assert.doesNotMatch(await cluster.text("get", "validatingwebhookconfigurations", "-oyaml"), /until-the-tunnel/);
    assert.doesNotMatch(
      await cluster.text("get", "endpointslices/kubernetes", "-oyaml"),
      new RegExp(hosts.master.address),
    );
  });

  it("is upgraded, has its nodes listed as hosts, and gets CAs of its own", async () => {
    delete web.etcd;
    web.version = NEW;
    assert.match((await configure().attempt("preview")).output, /webhook\/webhook: .* fails closed on pod kube-system/);
    const matchLabels = { "kubernetes.io/metadata.name": "default" };
    const patch = [{ op: "add", path: "/webhooks/0/namespaceSelector", value: { matchLabels } }];
    await cluster.text("patch", "validatingwebhookconfiguration/webhook", "--type=json", "-p", JSON.stringify(patch));
    await configure().up();
    assert.match(await cluster.text("get", "--raw", "/version"), /"minor": "34"/);
    // For the export.
    await install("master", await tool("kubeadm", NEW), "/usr/local/sbin/kubeadm");
    const metal = { version: OLD, ssh: SSH, hosts, readyTimeout: "5m" };
    Object.assign(web, { nodeSettings, kubelet: FOR_HOSTS.kubelet, workers: { metal } });
    await configure().up();
    for (const phase of ["prepare", "activate", "complete"]) {
      web.rotation = { authorities: { generation: 2, phase } };
      await configure().up();
      writer.use((cluster = await stack.shoot("web")).kubeconfig);
      if (phase !== "prepare") continue;
      web.rotation.authorities.phase = "activate";
      assert.match((await configure().attempt("preview")).output, /trust only the old CAs, .*coredns-.*kube-proxy-/);
      await cluster.text("-n", "kube-system", "rollout", "restart", "daemonset/kube-proxy", "deployment/coredns");
      await addonsReady(cluster);
    }
    for (const name of NODES) await tunnelWorks(cluster, name);
    assert.notEqual((await kubectl(at("kubernetes/admin.conf")).attempt(["get", "nodes"])).code, 0);
    const { publicKey } = new X509Certificate(await asRoot("worker", "cat /etc/kubernetes/pki/ca.crt"));
    assert.equal(publicKey.asymmetricKeyType, "ec");
  });

  it("hands its kube-proxy and CoreDNS over", async () => {
    await cluster.text("-n", "kube-system", "delete", "daemonset/kube-proxy", "deployment/coredns");
    web.kubeProxy = { ...FOR_HOSTS.kubeProxy, enabled: true };
    web.addons.coreDNS.enabled = true;
    await configure().up();
    // The autoscaler adds the second pod some time later, which would look like the work of a move.
    await cluster.text(
      "-n",
      "kube-system",
      "wait",
      "--for=jsonpath={.spec.replicas}=2",
      "deploy/coredns",
      "--timeout=2m",
    );
    await addonsReady(cluster);
    assert.match(await cluster.text("-n", "kube-system", "get", "daemonset/kube-proxy", "-owide"), new RegExp(NEW));
    await isWhole(await running(), Date.now());
  });

  it("takes back an export", async () => {
    await succeeds(stack.seedbed("export", "web", "--to", at("undone"), "--stop"));
    assert.notEqual((await cluster.attempt(["get", "nodes", "--request-timeout=3s"])).code, 0);
    await succeeds(stack.seedbed("export", "web", "--undo"));
    await eventually(() => webhookAnswers("--kubeconfig", cluster.kubeconfig));
  });

  it("moves out by the steps of its export, with its nodes and pods untouched", async () => {
    const [before, since, folder] = [await running(), Date.now(), at("export")];
    await succeeds(stack.seedbed("export", "web", "--to", folder, "--stop"));
    for (const path of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
      const stats = statSync(join(folder, path));
      assert.equal(stats.mode & 0o077, 0, path);
      if (stats.isFile()) await install("master", join(folder, path), `/root/export/${path}`);
    }
    const blocks = [...readFileSync(join(folder, "README.md"), "utf8").matchAll(/```sh\n([^]*?)```/g)];
    balancer.lead(hosts.master.address, 6443);
    await asRoot("master", `cd /root/export\n${blocks.map(([, lines]) => lines).join("")}`);
    await isWhole(before, since);
    assert.match((await stack.attempt("up")).output, /an export has stopped the shoot's API/);
    await succeeds(stack.attempt("destroy"));
    assert.deepEqual(await running(), before);
    console.log(`      ${await writer.verify()}`);
  });
});
