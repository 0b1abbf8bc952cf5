import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { TestStack } from "../support/stack";

describe("a shoot's certificates", () => {
  let stack;
  const configure = (changes) =>
    stack.configure({ shoots: { web: { workerless: true, endpoint: { serviceType: "ClusterIP" }, ...changes } } });
  const expiry = async (): Promise<Record<string, string>> => (await stack.outputs()).shoots.web.certificateExpiry;
  const changed = (before, after) => Object.keys(after).filter((name) => after[name] !== before[name]);

  before(async () => (stack = await TestStack.create("renew")));
  after(() => stack.remove());

  it("are renewed by a run after they have expired, under the same authorities", async () => {
    await configure({ certificates: { validity: "2m" } }).up();
    const shoot = await stack.shoot("web");
    await shoot.text("create", "configmap", "kept");
    const before = await expiry();
    await sleep(new Date(before.admin).getTime() + 15_000 - Date.now());
    assert.match((await shoot.attempt(["get", "configmap", "kept"])).output, /expired/);

    await stack.up();
    await (await stack.shoot("web")).get("configmap", "kept");
    assert.deepEqual(
      changed(before, await expiry()),
      Object.keys(before).filter((name) => name !== "authorities"),
    );
  });

  it("are left alone, but for the API server's, by a new SAN", async () => {
    await configure({}).up();
    const before = await expiry();
    await configure({ kubeAPIServer: { extraSANs: ["api.example.com"] } }).up();
    assert.deepEqual(changed(before, await expiry()), ["kube-apiserver"]);
    await (await stack.shoot("web")).text("--tls-server-name=api.example.com", "get", "configmap", "kept");
  });
});
