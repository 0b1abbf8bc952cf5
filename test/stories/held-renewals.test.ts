import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { cpSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { summaryIn } from "../support/engine-events";
import { writeFiles } from "../support/files";
import { run, seed, succeeds, TestStack } from "../support/stack";

const DAY = 86_400_000;

describe("a shoot whose config must wait", () => {
  const base = { workerless: true, endpoint: { serviceType: "ClusterIP" } };
  const object = (kind, name) => ({ apiVersion: "v1", kind, metadata: { name } });
  const old = { ...object("ConfigMap", "old"), data: { password: { fromCredentials: "password" } } };
  const emptied = { ...base, certificates: { validity: "40000h" } };
  const other = { ...emptied, addons: { manifests: [object("Namespace", "blog")] } };
  const chart = join(writeFiles({}), "greeter");
  const charts = [{ name: "greeter", path: chart, values: { greeting: "hi" } }];
  const deployed = { ...base, addons: { charts, manifests: [object("Namespace", "shop"), old] } };
  const credentials = { web: { password: "canary-password" } };
  const held = { ...base, etcd: { quota: "3Gi" }, addons: { charts, manifests: [object("ConfigMap", "new")] } };
  let stack, namespace, quota;

  /** A pass whose clock is ahead. It tells the program its time, while new certificates get the real one. */
  async function reconcileIn(days) {
    const clock = join(stack.folder, "clock.js");
    writeFileSync(
      clock,
      `const Real = Date, now = () => Real.now() + ${days * DAY};
      globalThis.Date = class extends Real { constructor(...args) { super(...(args.length ? args : [now()])); } static now = now; };`,
    );
    const words = ["bin/seedbed.js", "reconcile", "--json", "--stack", stack.name, "--config-file", stack.file];
    const { code, stdout, output } = await run("node", ["--require", clock, ...words]);
    return { code, output, ...JSON.parse(stdout || "{}").stacks?.[stack.name] };
  }
  async function etcd() {
    const { data } = await seed.get("-n", namespace, "secret", "etcd");
    const pod = await seed.get("-n", namespace, "pod", "etcd-0");
    return {
      serial: new X509Certificate(Buffer.from(data["server.crt"], "base64")).serialNumber,
      pod: pod.metadata.uid,
      quota: /quota-backend-bytes=(\d+)/.exec(JSON.stringify(pod))[1],
    };
  }
  async function assertRenewedAlone(days, status) {
    const before = await etcd();
    const { code, output } = await reconcileIn(days);
    assert.match(output, /~ Stash web\/certificate\/etcd-server/);
    assert.equal(code, status, output);
    const after = await etcd();
    assert.deepEqual([after.serial === before.serial, after.pod === before.pod, after.quota], [false, false, quota]);
    const web = await stack.shoot("web");
    assert.equal((await web.get("namespace", "shop")).status.phase, "Active");
    assert.doesNotMatch(await web.text("get", "configmaps"), /\bnew\b/);
    return output;
  }

  /** As if the last run had reached the seed at another address. */
  async function outdateSeedProvider() {
    const state = JSON.parse((await succeeds(stack.attempt("stack", "export"))).stdout);
    const { inputs, outputs } = state.deployment.resources.find(({ urn }) => urn.endsWith(":kubernetes::seed/seed"));
    outputs.kubeconfig = inputs.kubeconfig = inputs.kubeconfig.replace(/https:\/\/[\d.:]+/, "https://127.0.0.1:1");
    const file = join(stack.folder, "state.json");
    writeFileSync(file, JSON.stringify(state));
    await succeeds(stack.attempt("stack", "import", "--file", file));
  }

  before(async () => {
    cpSync("test/fixtures/greeter", chart, { recursive: true });
    stack = await TestStack.create("held");
    namespace = stack.namespace("web");
    await stack.configure({ shoots: { web: deployed, other }, credentials }).up();
    ({ quota } = await etcd());
  });

  after(async () => {
    await stack.remove();
  });

  it("has its deletions in a preview's summary, and so has a shoot that leaves", async () => {
    const { diagnostics } = await stack.configure({ shoots: { web: { ...base, addons: { charts } } } }).preview();
    assert.match(
      summaryIn(diagnostics),
      /- deletes Namespace shop, with all that is in it\n- deletes ConfigMap default\/old$/,
    );
    assert.ok(diagnostics.includes("shoots.other: this run\n- deletes the shoot and its data"), diagnostics.join("\n"));
  });

  it("is renewed while its stack file cannot be read, its chart is gone, and the seed has a new address", async () => {
    await outdateSeedProvider();
    const [text, { secrets_providers: provider }] = [readFileSync(stack.file, "utf8"), await stack.state()];
    writeFileSync(stack.file, "config: [");
    renameSync(chart, `${chart}-gone`);
    const output = await assertRenewedAlone(250, 2).finally(() => {
      writeFileSync(stack.file, text);
      renameSync(`${chart}-gone`, chart);
    });
    assert.match(output, /renewed the certificates of web/);
    assert.match(output, /~ kubernetes seed\/seed/);
    assert.deepEqual(Object.keys((await stack.outputs()).kubeconfigs), ["other", "web"]);
    assert.deepEqual((await stack.state()).secrets_providers, provider);
  });

  it("waits for a person to delete a Namespace, and is renewed without its other changes", async () => {
    stack.configure({ shoots: { web: held, other } });
    assert.match(await assertRenewedAlone(400, 1), /web waits for a person: the run deletes Namespace shop/);
    await (await stack.shoot("other")).text("get", "namespaces");
    const state = await stack.state();
    assert.doesNotMatch(JSON.stringify(state), /PRIVATE KEY|client-key-data|canary-password/);
    const protectedBy = new Set(
      state.resources.filter(({ urn }) => urn.includes("::web/removing this")).map(({ urn }) => urn),
    );
    for (const { urn, parent, dependencies = [] } of state.resources.toReversed())
      if (protectedBy.has(urn)) [parent, ...dependencies].forEach((one) => protectedBy.add(one));
    assert.ok(
      [...protectedBy].some((urn) => /::web\/manifests\/namespace/.test(String(urn))),
      "the seal no longer spares the Namespace",
    );
  });

  it("is left as a whole run would have left it, and goes on while another shoot waits", async () => {
    const before = await etcd();
    const web = { ...base, addons: { charts, manifests: [object("Namespace", "shop")] } };
    stack.configure({ shoots: { web, other: emptied } });
    const { code, result, notes, output } = await reconcileIn(400);
    const expected = [
      "other waits for a person: the run deletes Namespace blog, with all that is in it",
      "the run deletes ConfigMap default/old",
    ];
    assert.deepEqual([code, result, notes, await etcd()], [1, "updated", expected, before], output);
  });
});
