import * as k8s from "@pulumi/kubernetes";
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { OptionalAddons } from "../../components/addons/optional";
import { renderProgram } from "../support/render";
import { long } from "../support/long";
import { eventually, run, succeeds, TestStack } from "../support/stack";

const PASSWORD = "canary-chart-password";
const BARE = { networkPlugin: "none", metricsServer: { enabled: false } };

const greeting = (name, version = "v1") => ({
  apiVersion: `example.com/${version}`,
  kind: "Greeting",
  metadata: { name },
});
const lateDefinition = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: "policies.late.example.com" },
  spec: {
    group: "late.example.com",
    scope: "Cluster",
    names: { kind: "Policy", plural: "policies" },
    versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }],
  },
};
const late = { apiVersion: "late.example.com/v1", kind: "Policy", metadata: { name: "late" } };

/** An HTTP chart repository on loopback that holds the fixture. */
async function serveChart(folder) {
  const archive = join(folder, "greeter.tgz");
  await succeeds(run("tar", ["-czf", archive, "-C", "test/fixtures", "greeter"]));
  const index = JSON.stringify({
    apiVersion: "v1",
    entries: { greeter: [{ apiVersion: "v2", name: "greeter", version: "1.0.0", urls: ["greeter.tgz"] }] },
  });
  const server = createServer((request, response) =>
    response.end(request.url === "/index.yaml" ? index : readFileSync(archive)),
  ).listen(0, "127.0.0.1");
  await once(server, "listening");
  return server;
}

describe("optional addons on a shoot with no nodes", () => {
  let stack, shoot, repository, created;

  const deploy = (addons) =>
    stack
      .configure({
        shoots: { web: { addons: { ...BARE, ...addons } } },
        credentials: addons.charts && { web: { greeterPassword: PASSWORD } },
      })
      .up();
  const addons = ({ local, remote, version, deferred }) => ({
    nginxIngress: { enabled: true, loadBalancerSourceRanges: ["198.51.100.0/24"] },
    kubernetesDashboard: { enabled: true },
    charts: [
      {
        name: "greeter-local",
        namespace: "team",
        path: "test/fixtures/greeter",
        hooks: false,
        values: local,
        secretValues: { "auth.password": "greeterPassword" },
      },
      {
        name: "greeter-remote",
        chart: "greeter",
        version: "1.0.0",
        repository: `http://127.0.0.1:${repository.address().port}`,
        values: remote,
      },
    ],
    manifests: [
      greeting("greeter-direct", version),
      { apiVersion: "v1", kind: "Namespace", metadata: { name: "team", labels: { team: "a" } } },
    ],
    deferredManifests: deferred,
  });
  const greetingOf = async (name, namespace) => (await shoot.get("configmap", name, "-n", namespace)).data.greeting;

  /** With no node for the Job's pod, its command runs here, with its files and as its account. */
  async function runDeferredJob() {
    const {
      containers: [{ args }],
      serviceAccountName,
    } = (await shoot.get("job", "deferred-manifests", "-n", "kube-system")).spec.template.spec;
    const { data } = await shoot.get("configmap", "deferred-manifests", "-n", "kube-system");
    for (const [file, content] of Object.entries(data)) writeFileSync(join(stack.folder, file), content as string);
    const local = args.map((word) => word.replace(/=\/(manifests|tmp)/, `=${stack.folder}`));
    return shoot.attempt([...local, `--as=system:serviceaccount:kube-system:${serviceAccountName}`]);
  }

  before(async () => {
    stack = await TestStack.create("addons");
    repository = await serveChart(stack.folder);
    const first = {
      local: { greeting: "hi", hook: true },
      remote: { greeting: "hey" },
      version: "v1beta1",
      deferred: [greeting("greeter-later"), late],
    };
    created = await deploy(addons(first));
    shoot = await stack.shoot("web");
  });

  after(async () => {
    await stack?.remove();
    repository?.close();
  });

  it("installs charts from a folder and a repository, between the user's namespaces and their other objects", async () => {
    assert.equal(await greetingOf("greeter-local", "team"), "hi");
    assert.equal(await greetingOf("greeter-remote", "default"), "hey");
    assert.equal((await shoot.get("namespace", "team")).metadata.labels.team, "a");
    assert.deepEqual(
      (await shoot.get("greetings")).items.map(({ metadata }) => metadata.name),
      ["greeter-direct"],
    );
  });

  it("gives a chart its secret value, and keeps it out of the state and the log", async () => {
    assert.equal(atob((await shoot.get("secret", "greeter-local", "-n", "team")).data.password), PASSWORD);
    const stored = JSON.stringify(await stack.state()) + created.output;
    assert.ok(!stored.includes(PASSWORD) && !stored.includes(btoa(PASSWORD)));
  });

  it("repairs an object of a chart", async () => {
    await shoot.text("delete", "secret", "greeter-local", "-n", "team");
    assert.match((await stack.up()).output, /repairs Secret team\/greeter-local \(gone\)/);
    assert.equal(atob((await shoot.get("secret", "greeter-local", "-n", "team")).data.password), PASSWORD);
  });

  it("has the pods of the ingress and the dashboard admitted, and waits for no load balancer", async () => {
    for (const selector of ["component=controller", "component=default-backend", "k8s-app=kubernetes-dashboard"]) {
      await eventually(async () => (await shoot.get("pods", "-n", "kube-system", "-l", selector)).items.length === 1);
    }
    const { spec, status } = await shoot.get("service", "addons-nginx-ingress-controller", "-n", "kube-system");
    assert.deepEqual([spec.loadBalancerSourceRanges, status.loadBalancer], [["198.51.100.0/24"], {}]);
  });

  it("has kube2iam's objects accepted", async () => {
    const { all } = await renderProgram(() => {
      const provider = new k8s.Provider("shoot", { kubeconfig: "unused" });
      return new OptionalAddons(
        "web",
        { version: "1.34.3", cloud: "aws", addons: { kube2iam: { enabled: true } } },
        { providers: [provider] },
      );
    });
    const { stdout } = await succeeds(
      shoot.attempt(
        ["apply", "--server-side", "--validate=strict", "--dry-run=server", "-f", "-"],
        JSON.stringify({ apiVersion: "v1", kind: "List", items: all }),
      ),
    );
    assert.match(stdout, /daemonset.apps\/kube2iam/);
  });

  it("names the deferred objects, and has a Job that fails until it could apply them all", async () => {
    assert.match(created.output, /not yet known to be applied: Greeting greeter-later, Policy late/);
    assert.match((await runDeferredJob()).output, /no matches for kind "Policy"/);
    await shoot.get("greeting", "greeter-later");
    await shoot.apply(lateDefinition);
    await eventually(async () => succeeds(runDeferredJob()));
    await shoot.get("policies.late.example.com", "late");
  });

  long.it(
    "changes and resets values, keeps an object whose API version changes, and deletes a deferred one that left",
    async () => {
      const { uid } = (await shoot.get("greeting", "greeter-direct")).metadata;
      await deploy(addons({ local: { greeting: "howdy", hook: true }, remote: {}, version: "v1", deferred: [late] }));
      assert.equal(await greetingOf("greeter-local", "team"), "howdy");
      assert.equal(await greetingOf("greeter-remote", "default"), "hello");
      assert.equal((await shoot.get("greeting", "greeter-direct")).metadata.uid, uid);
      await eventually(async () => (await shoot.get("greetings")).items.length === 1);
      await shoot.get("policies.late.example.com", "late");
    },
  );

  long.it("keeps a chart whose Namespace leaves the manifests, and takes the Namespace back", async () => {
    const listed = addons({ local: { greeting: "howdy", hook: true }, remote: {}, version: "v1", deferred: [late] });
    const { uid } = (await shoot.get("namespace", "team")).metadata;
    await deploy({ ...listed, manifests: listed.manifests.filter(({ kind }) => kind !== "Namespace") });
    const { metadata, status } = await shoot.get("namespace", "team");
    assert.deepEqual([metadata.uid, metadata.labels.team, status.phase], [uid, undefined, "Active"]);
    assert.equal(await greetingOf("greeter-local", "team"), "howdy");
    await deploy(listed);
    assert.equal((await shoot.get("namespace", "team")).metadata.labels.team, "a");
  });

  it("leaves nothing behind when all is switched off", async () => {
    const kinds = (await shoot.text("api-resources", "--verbs=list", "-o", "name"))
      .trim()
      .split("\n")
      .filter((kind) => !kind.startsWith("events"));
    const ours = async () =>
      (await shoot.text("get", kinds.join(), "-A", "-o", "name"))
        .split("\n")
        .filter((name) => /nginx|dashboard|deferred|greeter|\/late$|\/team$/.test(name));
    assert.ok((await ours()).length > 30);
    await deploy({});
    await eventually(async () => assert.deepEqual(await ours(), []), 90);
  });
});
