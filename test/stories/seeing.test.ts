import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { createAuthority, issueCertificate } from "../../components/pki/certificates";
import { seedNode } from "../../sandbox/layout";
import { Machine } from "../../sandbox/machine/machine";
import { freePort, tool } from "../support/api-server";
import { addonsReady, addWorker, FOR_WORKERS, imageOf } from "../support/nodes";
import { routerAt } from "../support/router";
import { eventually, kubectl, ROOT, run, sandbox, seed, succeeds, TestStack } from "../support/stack";

const [WORKERS, TOKEN] = [["seeing-a", "seeing-b"], "canary-audit-token"];

/** The docs' recipe, with its paths in `folder`. */
async function startNginx(folder) {
  const [authority, port] = [await createAuthority("audit"), await freePort()];
  const pair = await issueCertificate(
    authority,
    { commonName: "nginx", hosts: [seedNode.address], usages: ["server"] },
    86_400,
  );
  const recipe = readFileSync(join(ROOT, "examples/audit-nginx.conf"), "utf8")
    .replace(/\/(etc\/audit|var\/log\/audit|run)\//g, `${folder}/`)
    .replace("8443", `${seedNode.address}:${port}`)
    .replace("CHANGE-ME", TOKEN);
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    .map((kind) => `${kind}_temp_path ${folder}/${kind};`)
    .join("");
  const config = `daemon off; master_process off; pid ${folder}/pid; events {} http { access_log off; ${temporary}\n${recipe} }`;
  for (const [name, content] of Object.entries({
    "server.crt": pair.certificate,
    "server.key": pair.privateKey,
    "nginx.conf": config,
  }))
    writeFileSync(join(folder, name), content);
  const child = spawn(await tool("nginx"), ["-c", join(folder, "nginx.conf"), "-e", "stderr"], { stdio: "inherit" });
  const webhook = {
    url: `https://${seedNode.address}:${port}/web`,
    caBundle: authority.certificate,
    token: { fromCredentials: "auditToken" },
  };
  return { webhook, stop: () => child.kill(), log: () => readFileSync(join(folder, "web.jsonl"), "utf8") };
}

// Each test goes on from the one before.
describe("what a user can see of a shoot with two nodes, behind the router", () => {
  let stack, shoot, nginx;
  const system = (...args) => shoot.text("-n", "kube-system", ...args);
  const asUser = async (...flags) => {
    const file = join(stack.folder, `${Math.random()}.kubeconfig`);
    await succeeds(stack.seedbed("kubeconfig", "web", "--output", file, ...flags));
    return kubectl(file);
  };
  async function outcomes(...flags) {
    const { code, stdout, output } = await stack.seedbed("test", "web", "--json", ...flags);
    const { checks } = JSON.parse(stdout || assert.fail(output));
    const names = (wanted) => checks.filter(({ result }) => result === wanted).map(({ name }) => name);
    for (const { name, reason } of checks.filter(({ result }) => result === "failed"))
      console.log(`      ${name}: ${reason}`);
    return { code, failed: names("failed"), skipped: names("skipped") };
  }
  const isClean = async () =>
    assert.doesNotMatch(
      await shoot.text("get", "namespaces,validatingwebhookconfigurations", "-o", "name"),
      /seedbed-test/,
    );
  const withoutPods = (daemonSet) =>
    system("patch", "daemonset", daemonSet, "-p", '{"spec":{"template":{"spec":{"nodeSelector":{"off":"true"}}}}}');

  before(async () => {
    stack = await TestStack.create("seeing");
    [nginx] = await Promise.all([startNginx(stack.folder), imageOf("haproxy")]);
    const kubeAPIServer = { auditWebhook: nginx.webhook, extraArgs: { "audit-webhook-batch-max-wait": "1s" } };
    const web = { ...FOR_WORKERS, endpoint: { shared: true }, kubeAPIServer, access: { editors: { users: ["erin"] } } };
    await stack
      .configure({
        seed: { router: routerAt("10.40.0.231") },
        shoots: { web },
        credentials: { web: { auditToken: TOKEN } },
      })
      .up();
    shoot = await stack.shoot("web");
    await Promise.all(WORKERS.map((name) => addWorker(stack, "web", name)));
    await addonsReady(shoot);
  });

  after(async () => {
    nginx?.stop();
    for (const name of WORKERS) await sandbox("worker", "remove", name);
    await stack?.remove();
  });

  it("passes `seedbed test`, says what it skips, and writes a report with no credential", async () => {
    const file = join(stack.folder, "report.json");
    await shoot.text(
      "-n",
      "kube-system",
      "run",
      "leak",
      `--image=${await imageOf("busybox")}`,
      "--restart=Never",
      "--",
      "echo",
      `it is ${TOKEN}`,
    );
    assert.deepEqual(await outcomes("--report", file), {
      code: 0,
      failed: [],
      skipped: ["NetworkPolicy", "volume", "load balancer"],
    });
    const report = readFileSync(file, "utf8");
    assert.match(report, /"shootVersion": "v1\.34[^]*kube-apiserver-[\w-]+\/kube-apiserver[^]*it is <hidden>/);
    assert.doesNotMatch(report, /canary|PRIVATE KEY|client-key-data/);
    assert.equal(statSync(file).mode & 0o777, 0o600);
    await eventually(isClean);
  });

  it("cleans up after Ctrl-C", async () => {
    const child = spawn("node", ["bin/seedbed.js", "test", "web", "--stack", stack.name], { cwd: ROOT });
    await eventually(() => assert.rejects(isClean()));
    child.kill("SIGINT");
    assert.deepEqual(await once(child, "exit"), [130, null]);
    await eventually(isClean);
  });

  it("names the person behind a credential, lists it, and revokes it alone", async () => {
    const [dana, erin] = [
      await asUser("--role", "view", "--user", "dana@example.com"),
      await asUser("--role", "edit", "--user", "erin"),
    ];
    assert.match(await dana.text("auth", "whoami"), /seedbed:view:dana@example.com/);
    await dana.text("get", "pods");
    await erin.text("create", "configmap", "hers");
    await erin.text("delete", "configmap", "hers");
    await shoot.text("create", "clusterrolebinding", "backdoor", "--clusterrole=cluster-admin", "--user=mallory");
    const { output } = await succeeds(stack.seedbed("access", "web"));
    console.log(output);
    assert.deepEqual(
      output.match(/\S+ +cluster-admin +everywhere +NOT IN THE CONFIG.*/g).map((line) => line.split(/ +/)[0]),
      ["mallory"],
    );
    assert.equal(output.match(/NOT IN/g).length, 1);
    const [, id] = /^(\w+) +dana@example.com +view/m.exec(output);
    assert.doesNotMatch((await succeeds(stack.seedbed("access", "web", "--revoke", id))).stdout, /dana/);
    await eventually(async () => assert.match((await dana.attempt(["get", "pods"])).output, /Forbidden/));
    await erin.text("get", "pods");
  });

  it("keeps the audit lines of a deletion outside the pod", async () => {
    const events = () =>
      nginx
        .log()
        .split("\n")
        .filter(Boolean)
        .flatMap((line) => JSON.parse(line).items);
    const deletion = await eventually(
      () => events().find(({ verb, objectRef }) => verb === "delete" && objectRef?.name === "hers") ?? false,
    );
    assert.equal(deletion.user.username, "seedbed:edit:erin");
  });

  it("names the router, and then the route, when the API does not answer", async () => {
    const status = async () => (await stack.seedbed("status")).output;
    await seed.text("-n", "garden", "scale", "deployment/router", "--replicas=0");
    await seed.text("-n", "garden", "delete", "pods", "-l", "role=router", "--grace-period=1");
    assert.match(await status(), /does not answer.*\n +router: no pod of it is ready, as it is scaled to zero/);
    await seed.text("-n", "garden", "scale", "deployment/router", "--replicas=2");
    await eventually(() => shoot.text("get", "nodes"));
    const [route] = (await seed.get("-n", "garden", "services", "-l", "seedbed.io/route-to")).items;
    await seed.text("-n", "garden", "delete", "service", route.metadata.name);
    await eventually(async () => assert.match(await status(), /route: the router has none/), 90, 5000);
    await seed.apply({ ...route, metadata: { ...route.metadata, uid: undefined, resourceVersion: undefined } });
    await eventually(() => shoot.text("get", "--raw", `/api/v1/nodes/${WORKERS[0]}/proxy/healthz`), 120);
  });

  it("names a webhook that times out", async () => {
    const rules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["limitranges"] }];
    const [port, metadata] = [await freePort(), { name: "slow", namespace: "default" }];
    const hanging = createServer((socket) => socket.on("error", () => undefined))
      .listen(port, seedNode.address)
      .unref();
    const subsets = [{ addresses: [{ ip: seedNode.address }], ports: [{ port }] }];
    await shoot.apply(
      { apiVersion: "v1", kind: "Service", metadata, spec: { ports: [{ port: 443, targetPort: port }] } },
      { apiVersion: "v1", kind: "Endpoints", metadata, subsets },
    );
    const clientConfig = { service: metadata };
    const webhooks = [
      {
        name: "slow.example.com",
        rules,
        clientConfig,
        failurePolicy: "Ignore",
        timeoutSeconds: 2,
        sideEffects: "None",
        admissionReviewVersions: ["v1"],
      },
    ];
    await shoot.apply({
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "ValidatingWebhookConfiguration",
      metadata: { name: "slow" },
      webhooks,
    });
    await eventually(async () => {
      const range = { apiVersion: "v1", kind: "LimitRange", metadata: { name: "a" }, spec: { limits: [] } };
      await succeeds(shoot.attempt(["create", "--dry-run=server", "-f", "-"], JSON.stringify(range)));
      assert.match((await stack.seedbed("status")).output, /slow +webhook slow.example.com took over 1 s/);
    });
    hanging.close();
  });

  it("passes for a volume and a load balancer where the shoot has them", async () => {
    const annotations = { "storageclass.kubernetes.io/is-default-class": "true" };
    const spec = {
      storageClassName: "local",
      accessModes: ["ReadWriteOnce"],
      capacity: { storage: "1Gi" },
      hostPath: { path: "/tmp" },
    };
    await shoot.apply(
      {
        apiVersion: "storage.k8s.io/v1",
        kind: "StorageClass",
        metadata: { name: "local", annotations },
        provisioner: "kubernetes.io/no-provisioner",
      },
      { apiVersion: "v1", kind: "PersistentVolume", metadata: { name: "only" }, spec },
    );
    const assign = (namespace, name) =>
      shoot.text(
        "-n",
        namespace,
        "patch",
        "service",
        name,
        "--subresource=status",
        "-p",
        '{"status":{"loadBalancer":{"ingress":[{"ip":"192.0.2.1"}]}}}',
      );
    await shoot.text("create", "service", "loadbalancer", "other", "--tcp=80");
    await assign("default", "other");
    const assigning = eventually(async () =>
      assign(
        (await shoot.get("services", "-A", "--field-selector=metadata.name=balanced")).items[0].metadata.namespace,
        "balanced",
      ),
    );
    assert.deepEqual(await outcomes(), { code: 0, failed: [], skipped: ["NetworkPolicy"] });
    await assigning;
  });

  it("fails the lines of DNS, Services, policies, metrics, volumes and load balancers when those are broken", async () => {
    await system("patch", "service", "kube-dns", "-p", '{"spec":{"selector":{"off":"true"}}}');
    await system("scale", "deployment/metrics-server", "--replicas=0");
    await shoot.apply({
      apiVersion: "networking.k8s.io/v1",
      kind: "NetworkPolicy",
      metadata: { name: "own" },
      spec: { podSelector: {} },
    });
    await withoutPods("kube-proxy");
    await eventually(async () => !/kube-proxy|metrics-server/.test(await system("get", "pods", "-o", "name")));
    const failed = ["DNS", "Service", "NetworkPolicy", "top", "volume", "load balancer"];
    assert.deepEqual(await outcomes("--timeout", "30s"), { code: 1, failed, skipped: [] });
  });

  it("fails the lines of the tunnel and of the pod network when those are broken too", async () => {
    await system("scale", "deployment/konnectivity-agent", "--replicas=0");
    await withoutPods("konnectivity-node-agent");
    await succeeds(
      run("nsenter", [
        "--target",
        `${new Machine(WORKERS[1]).pid}`,
        "--net",
        "sysctl",
        "-w",
        "net.ipv4.conf.eth0.forwarding=0",
      ]),
    );
    await eventually(async () => !/konnectivity/.test(await system("get", "pods", "-o", "name")));
    const { failed } = await outcomes("--timeout", "30s");
    assert.deepEqual(
      ["pod to pod", "logs", "exec", "webhook"].filter((name) => !failed.includes(name)),
      [],
    );
  });

  it("fails the first line that the others need, when no pod starts and when the API is gone", async () => {
    await shoot.text("cordon", ...WORKERS);
    assert.deepEqual((await outcomes()).failed, ["pod"]);
    await seed.text("-n", stack.namespace("web"), "scale", "deployment/kube-apiserver", "--replicas=0");
    await seed.text("-n", stack.namespace("web"), "delete", "pods", "-l", "role=apiserver", "--grace-period=1");
    assert.deepEqual((await outcomes()).failed, ["API"]);
  });
});
