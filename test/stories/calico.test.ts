import assert from "node:assert/strict";
import { TestStack } from "../support/stack";

describe("Calico in a shoot that has no node yet", () => {
  let stack, shoot;
  const KINDS =
    "crds,clusterroles,clusterrolebindings,serviceaccounts,configmaps,services,daemonsets,deployments,poddisruptionbudgets";
  const calicoObjects = async () =>
    (await shoot.text("get", KINDS, "-n", "kube-system", "-o", "name"))
      .split("\n")
      .filter((name) => name.includes("calico"));

  before(async () => {
    stack = await TestStack.create("calico");
    await stack
      .configure({
        shoots: { web: { addons: { calico: { typha: { enabled: true } }, nodeLocalDNS: { enabled: true } } } },
      })
      .up();
    shoot = await stack.shoot("web");
  });

  after(() => stack.remove());

  it("is deployed without waiting for its pods", async () => {
    assert.ok((await calicoObjects()).includes("daemonset.apps/calico-node"));
    const { spec } = await shoot.get("crd", "ippools.crd.projectcalico.org");
    assert.equal(spec.versions[0].schema.openAPIV3Schema["x-kubernetes-preserve-unknown-fields"], true);
  });

  it("shows no change on the next run", () => stack.up("--expect-no-changes"));

  it("leaves no object behind when it is switched off", async () => {
    await stack.configure({ shoots: { web: { addons: { networkPlugin: "none" } } } }).up();
    assert.deepEqual(await calicoObjects(), []);
  });
});
