import assert from "node:assert/strict";
import { seed, TestStack } from "../support/stack";

describe("a protected shoot in trouble", () => {
  let stack;
  const configure = (changes) =>
    stack.configure({ shoots: { web: { deletionProtection: true, addons: { networkPlugin: "none" }, ...changes } } });
  const isDestroyed = async () => {
    await stack.remove();
    assert.match((await seed.attempt(["get", "namespace", stack.namespace("web")])).output, /NotFound/);
  };

  beforeEach(async () => (stack = await TestStack.create("trouble")));

  it("is destroyed as the docs say if it never came up", async () => {
    const broken = { kubeAPIServer: { extraArgs: { "no-such-flag": "1" } } };
    assert.match((await configure(broken).attempt("up")).output, /kube-apiserver in \S+ is not ready/);
    assert.match((await stack.attempt("destroy")).output, /protect/);
    await configure({ ...broken, deletionProtection: false }).attempt("up");
    await isDestroyed();
  });

  it("starts empty after the loss of its namespace only by consent, and is destroyed as the docs say if it has crashed", async () => {
    await configure({}).up();
    await (await stack.shoot("web")).text("create", "configmap", "lost");
    const { uid } = (await seed.get("namespace", stack.namespace("web"))).metadata;
    await seed.text("delete", "namespace", stack.namespace("web"));
    assert.match((await stack.attempt("up", "--refresh")).output, new RegExp(`etcd.abandonLostData: ${uid}`));
    await configure({ etcd: { abandonLostData: uid } }).attempt("up");
    await stack.up("--refresh");
    assert.equal(await (await stack.shoot("web")).text("get", "configmap", "lost", "--ignore-not-found"), "");

    await seed.text(
      "scale",
      "-n",
      stack.namespace("web"),
      "statefulset/etcd",
      "deployment/kube-apiserver",
      "--replicas=0",
    );
    await configure({ deletionProtection: false, hibernated: true, teardown: { abandon: true } }).up();
    await isDestroyed();
  });
});
