import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { freePort } from "../support/api-server";
import {
  addonsReady,
  FOR_WORKERS,
  imageOf,
  isReady,
  joinWorker,
  requestCertificate,
  serveWebhook,
  ticketFor,
} from "../support/nodes";
import { routerAt, routerLeads } from "../support/router";
import { long } from "../support/long";
import { eventually, sandbox, succeeds, TestStack } from "../support/stack";

const ADDRESS = "10.40.0.230";

describe("a shoot with a real node, behind the router", () => {
  let stack, shoot, ticket, worker, busybox, kubectlImage, webhookAnswers;
  const router = routerAt(ADDRESS);
  const configure = (web) =>
    stack.configure({ seed: { router }, shoots: { web: { ...web, endpoint: { shared: true } } } });
  const fromPod = (url) => shoot.text("exec", "hello", "-c", "web", "--", "timeout", "5", "wget", "-qO-", url);
  const createPrivileged = () =>
    shoot.attempt(["run", "root", `--image=${busybox}`, "--privileged", "--dry-run=server"]);

  before(async () => {
    stack = await TestStack.create("nodes");
    worker = stack.name;
    [busybox, kubectlImage] = [await imageOf("busybox"), await imageOf("kubectl")];
    await imageOf("haproxy");
    await configure(FOR_WORKERS).up();
    [shoot, ticket] = await Promise.all([stack.shoot("web"), ticketFor(stack, "web")]);
    await succeeds(joinWorker(worker, ticket));
  });

  after(async () => {
    await sandbox("worker", "remove", worker);
    await stack.remove();
  });

  // First, since the addons take as long to start.
  long.it("keeps out a machine whose token has expired", async () => {
    const expired = await ticketFor(stack, "web", "--ttl", "1s");
    await eventually(async () =>
      assert.match(
        (await shoot.attempt(["get", "secret", "-n", "kube-system", `bootstrap-token-${expired.token.split(".")[0]}`]))
          .output,
        /NotFound/,
      ),
    );
    const { code, output } = await joinWorker(`${worker}-late`, expired, 5);
    assert.notEqual(code, 0);
    assert.match(output, /couldn't validate the identity of the API Server/);
    assert.deepEqual(
      (await shoot.get("nodes")).items.map(({ metadata }) => metadata.name),
      [worker],
    );
  });

  it("turns the node ready and runs every addon on it", async () => {
    assert.deepEqual(await addonsReady(shoot), [
      "apiserver-proxy",
      "blackbox-exporter",
      "coredns",
      "konnectivity-agent",
      "konnectivity-node-agent",
      "kube-proxy",
      "metrics-server",
      "node-exporter",
    ]);
    assert.ok(isReady(await shoot.get("node", worker)));
    await eventually(async () =>
      assert.equal((await shoot.get("deployment", "coredns", "-n", "kube-system")).spec.replicas >= 2, true),
    );
  });

  it("is reached by its own name, and the router leads no other anywhere", async () => {
    const own = `${stack.namespace("web")}.${router.domain}`;
    const reached = [];
    for (const name of [own, `etcd-client.${own}`, "kubernetes.default.svc"])
      if (await routerLeads(ADDRESS, name)) reached.push(name);
    assert.deepEqual(reached, [own]);
    assert.equal((await stack.outputs()).shoots.web.endpoint, `https://${own}:443`);
  });

  it("keeps the token out of the state", async () => {
    const { stdout } = await succeeds(stack.attempt("stack", "export", "--show-secrets"));
    assert.match(stdout, /cluster-info/);
    assert.ok(!stdout.includes(ticket.token.split(".")[1]));
  });

  it("renews a node's client certificate", async () => {
    await requestCertificate(shoot, "renewal", worker);
    await eventually(async () => (await shoot.get("csr", "renewal")).status.certificate !== undefined);
  });

  it("runs a pod that reaches the API through kubernetes.default", async () => {
    const metadata = { name: "hello", labels: { app: "hello" } };
    const api = {
      name: "api",
      image: kubectlImage,
      args: ["auth", "whoami"],
      env: [{ name: "KUBERNETES_SERVICE_HOST", value: "kubernetes.default" }],
    };
    const web = {
      name: "web",
      image: busybox,
      command: ["sh", "-c", "echo started; mkdir /www; echo hello >/www/index.html; exec httpd -f -p 8080 -h /www"],
    };
    await shoot.apply(
      { apiVersion: "v1", kind: "Pod", metadata, spec: { initContainers: [api], containers: [web] } },
      {
        apiVersion: "v1",
        kind: "Service",
        metadata,
        spec: { selector: metadata.labels, ports: [{ port: 80, targetPort: 8080 }] },
      },
    );
    webhookAnswers = await serveWebhook(shoot, busybox);
    await eventually(async () =>
      assert.match(await shoot.text("logs", "hello", "-c", "api"), /system:serviceaccount:default:default/),
    );
    await eventually(async () => isReady(await shoot.get("pod", "hello")));
  });

  it("lets that pod resolve and reach a Service", async () => {
    await eventually(async () => assert.equal(await fromPod("http://hello.default.svc.cluster.local"), "hello\n"));
    assert.match(
      await shoot.text("exec", "hello", "-c", "web", "--", "cat", "/etc/resolv.conf"),
      /nameserver 100\.64\.0\.10\n/,
    );
  });

  it("forwards a port", async () => {
    const port = await freePort();
    const forward = spawn("kubectl", ["--kubeconfig", shoot.kubeconfig, "port-forward", "hello", `${port}:8080`], {
      stdio: "ignore",
    });
    await eventually(async () =>
      assert.equal(await (await fetch(`http://127.0.0.1:${port}`)).text(), "hello\n"),
    ).finally(() => forward.kill());
  });

  it("calls an admission webhook that is served from inside", () => eventually(webhookAnswers));

  it("serves the exporters' metrics", async () => {
    assert.match(await fromPod("http://node-exporter.kube-system:16909/metrics"), /^node_filesystem_avail_bytes\{/m);
    const probe =
      "http://blackbox-exporter.kube-system:9115/probe?module=http_kubernetes_service&target=https://kubernetes.default.svc/healthz";
    assert.match(await fromPod(probe), /^probe_success 1$/m);
  });

  it("shows what nodes and pods use", async () => {
    await eventually(async () => assert.match(await shoot.text("top", "nodes"), new RegExp(`${worker} +\\d+m`)), 90);
    await eventually(async () => assert.match(await shoot.text("top", "pods"), /hello +\d+m/), 90);
  });

  it("passes `seedbed test`", async () => {
    const { code, stdout } = await stack.seedbed("test", "web", "--json");
    const { checks } = JSON.parse(stdout);
    assert.deepEqual([code, ...checks.filter(({ result }) => result === "failed")], [0]);
    const passed = checks.filter(({ result }) => result === "passed").map(({ name }) => name);
    assert.deepEqual(
      ["DNS", "Service", "exec", "webhook"].filter((name) => !passed.includes(name)),
      [],
    );
  });

  it("refuses a privileged pod", async () => {
    assert.match((await createPrivileged()).output, /violates PodSecurity "baseline/);
  });

  long.describe("after a change of settings", () => {
    before(() =>
      configure({
        allowPrivilegedContainers: true,
        kubeProxy: { ...FOR_WORKERS.kubeProxy, mode: "nftables" },
        addons: { ...FOR_WORKERS.addons, nodeExporter: { enabled: false } },
      }).up(),
    );

    it("admits a privileged pod", () => succeeds(createPrivileged()));

    it("leaves nothing of an addon that is switched off", async () => {
      assert.doesNotMatch(
        await shoot.text("get", "daemonsets,services", "-n", "kube-system", "-o", "name"),
        /node-exporter/,
      );
    });

    it("rolls kube-proxy into the new mode, and leads the tunnel to the new API server", async () => {
      await addonsReady(shoot);
      await eventually(async () =>
        assert.match(await shoot.text("logs", "daemonset/kube-proxy", "-n", "kube-system"), /Using nftables Proxier/),
      );
      await eventually(async () => assert.equal(await fromPod("http://hello.default"), "hello\n"));
      await eventually(webhookAnswers);
    });

    it("reaches the kubelet through the node's own agent, and pods only through the others", async () => {
      await shoot.text("scale", "deployment/konnectivity-agent", "-n", "kube-system", "--replicas=0");
      await eventually(() => assert.rejects(webhookAnswers, /No agent available/));
      await eventually(async () => assert.equal(await shoot.text("logs", "hello", "-c", "web"), "started\n"));
    });
  });
});
