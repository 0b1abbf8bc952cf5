import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { seed, succeeds, TestStack } from "../support/stack";

describe("destroy and refresh, which run none of the program,", () => {
  let stack, shoot, path, account;
  const configure = (changes = {}) =>
    stack.configure({
      seed: { kubeconfig: path },
      shoots: { web: { workerless: true, endpoint: { serviceType: "ClusterIP" }, ...changes } },
    });
  const copyState = (verb, name) =>
    succeeds(stack.attempt("stack", verb, "--file", join(stack.folder, `${name}.json`)));
  const keysAndObjects = async () =>
    (await stack.state()).resources.map(({ urn }) => urn).filter((urn) => !urn.includes("/removing this"));
  /** Every cluster's context is `default`, as with k3s. */
  function leadTo(file, { user = undefined, cluster = {} } = {}) {
    const { clusters, users } = parse(readFileSync(file, "utf8"));
    const config = {
      "current-context": "default",
      contexts: [{ name: "default", context: { cluster: "default", user: "default" } }],
      clusters: [{ name: "default", cluster: { ...clusters[0].cluster, ...cluster } }],
      users: [{ name: "default", user: user ?? users[0].user }],
    };
    writeFileSync(path, stringify({ apiVersion: "v1", kind: "Config", ...config }), { mode: 0o600 });
  }
  /** The token before it stops working. */
  async function renewToken() {
    await seed.text("delete", "serviceaccount", account, "--ignore-not-found");
    await seed.text("create", "serviceaccount", account);
    return { token: (await seed.text("create", "token", account)).trim() };
  }

  before(async () => {
    stack = await TestStack.create("wrong");
    [path, account] = [join(stack.folder, "seed.kubeconfig"), stack.name];
    const grant = ["--clusterrole=cluster-admin", `--serviceaccount=default:${account}`];
    await seed.text("create", "clusterrolebinding", account, ...grant);
    const user = await renewToken();
    leadTo(seed.kubeconfig, { user });
    await configure().previewAndUp();
    shoot = await stack.shoot("web");
    assert.ok(!(await succeeds(stack.attempt("stack", "export", "--show-secrets"))).stdout.includes(user.token));
    await copyState("export", "older");
  });
  after(() => seed.text("delete", "clusterrolebinding,serviceaccount", account, "--ignore-not-found"));

  it("do not follow the kubeconfig to another cluster, and forget nothing", async () => {
    const before = await keysAndObjects();
    leadTo(shoot.kubeconfig);
    for (const verb of ["refresh", "destroy"]) {
      const { code, output } = await stack.attempt(verb);
      assert.notEqual(code, 0, output);
      assert.match(output, /seed\.kubeconfig: its context 'default' now has another server/);
    }
    assert.deepEqual(await keysAndObjects(), before);
  });

  it("take a renewed credential, and find nothing to repair", async () => {
    leadTo(seed.kubeconfig, { user: await renewToken() });
    const { changes } = await stack.previewAndUp("--refresh");
    assert.deepEqual(
      [...changes.keys()].filter((urn) => !urn.includes("/removing this")),
      [],
    );
  });

  it("take the seed's new address after a plain `up`", async () => {
    const { hostname, port } = new URL(parse(readFileSync(seed.kubeconfig, "utf8")).clusters[0].cluster.server);
    const relay = createServer((socket) => {
      const upstream = connect(Number(port), hostname).on("error", () => socket.destroy());
      socket
        .on("error", () => upstream.destroy())
        .pipe(upstream)
        .pipe(socket);
    });
    await once(relay.listen(0, "127.0.0.1"), "listening");
    const server = `https://127.0.0.1:${(relay.address() as AddressInfo).port}`;
    leadTo(seed.kubeconfig, { cluster: { server, "tls-server-name": hostname } });
    await stack.up().finally(() => relay.close());
    leadTo(seed.kubeconfig);
    await configure({ labels: { team: "new" } }).previewAndUp();
  });

  it("do not let an older state destroy the shoot, even after a refresh", async () => {
    await copyState("export", "newest");
    await copyState("import", "older");
    for (const flags of [[], ["--refresh"]]) {
      const { code, output } = await stack.attempt("destroy", ...flags);
      assert.notEqual(code, 0, output);
      assert.match(output, /a newer state may run the shoot/);
      await copyState("import", "older");
    }
    await shoot.text("create", "configmap", "alive");
  });

  it("let the newest destroy it", async () => {
    await copyState("import", "newest");
    await stack.destroy();
    assert.match((await seed.attempt(["get", "namespace", stack.namespace("web")])).output, /NotFound/);
  });
});
