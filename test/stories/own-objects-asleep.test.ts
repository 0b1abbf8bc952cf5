import assert from "node:assert/strict";
import { TestStack } from "../support/stack";

describe("objects in a shoot that sleeps", () => {
  let stack;
  const [theirs, ours] = ["theirs", "ours"].map((name) => ({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name },
  }));
  const configure = (manifests, hibernated = false) =>
    stack.configure({ shoots: { web: { workerless: true, hibernated, addons: { manifests } } } });

  before(async () => void (stack = await TestStack.create("kept")));
  after(() => stack?.remove());

  it("are still told apart by the run that wakes it, though no run could ask in between", async () => {
    await configure([]).up();
    const shoot = await stack.shoot("web");
    await shoot.apply(theirs);
    await configure([theirs, ours]).up();
    await configure([theirs, ours], true).up();
    await configure([theirs, ours], true).up("--expect-no-changes");
    await configure([]).up();
    const names = await shoot.text("get", "configmaps", "-o", "name");
    assert.deepEqual([names.includes("theirs"), names.includes("ours")], [true, false]);
  });
});
