import assert from "node:assert/strict";
import { eventually, seed, succeeds, TestStack } from "../support/stack";

describe("day two on the sandbox", () => {
  let stack, shoot, namespace;
  const configure = (changes = {}) =>
    stack.configure({ shoots: { web: { workerless: true, endpoint: { serviceType: "NodePort" }, ...changes } } });
  const kept = async () => (await eventually(() => shoot.get("configmap", "kept", "--request-timeout=3s"))).data.value;

  before(async () => {
    stack = await TestStack.create("day2");
    namespace = stack.namespace("web");
    await configure().up();
    shoot = await stack.shoot("web");
    await shoot.text("create", "configmap", "kept", "--from-literal=value=1");
  });

  it("repairs a deleted Deployment and an edited Secret with `up --refresh`", async () => {
    const { data } = await seed.get("secret", "-n", namespace, "ca");
    await seed.text("delete", "deployment", "-n", namespace, "kube-controller-manager");
    await seed.text("patch", "secret", "-n", namespace, "ca", "-p", '{"stringData": {"ca.crt": "edited"}}');
    await stack.up("--refresh");
    assert.deepEqual((await seed.get("secret", "-n", namespace, "ca")).data, data);
    assert.equal((await seed.get("deployment", "-n", namespace, "kube-controller-manager")).status.readyReplicas, 1);
  });

  it("sleeps with no pod left, and can be previewed and refreshed asleep", async () => {
    await configure({ hibernated: true }).up();
    assert.deepEqual((await seed.get("pods", "-n", namespace, "--field-selector=status.phase=Running")).items, []);
    const before = (await stack.state()).resources.length;
    await succeeds(stack.attempt("refresh"));
    await succeeds(stack.attempt("preview", "--expect-no-changes"));
    assert.equal((await stack.state()).resources.length, before);
  });

  it("wakes with its data and its keys", async () => {
    await configure().up();
    assert.equal(await kept(), "1");
  });

  it("is destroyed although its API has crashed", async () => {
    await seed.text("scale", "-n", namespace, "deployment/kube-apiserver", "--replicas=0");
    await seed.text("delete", "pods", "-n", namespace, "-l", "role=apiserver", "--grace-period=1");
    await stack.remove();
    assert.doesNotMatch(await seed.text("get", "namespaces"), new RegExp(namespace));
  });
});
