import { MockMonitor } from "@pulumi/pulumi/runtime/mocks";
import assert from "node:assert/strict";
import { mock } from "node:test";
import { isForeign, KEEP, objectionsToMoves } from "../../components/addons/optional/ownership";
import { NO_WAIT } from "../../components/runtime/component";
import { one, renderShoot } from "../support/render";

describe("what stays when it leaves the config", () => {
  const object = (kind, apiVersion = "v1", metadata = {}) => ({
    apiVersion,
    kind,
    metadata: { name: "a", ...metadata },
  });

  /** The names of the resources that the engine would forget without deleting them. */
  async function render(shoot) {
    const spy = mock.method(MockMonitor.prototype, "registerResource");
    const { inside } = await renderShoot(shoot).finally(() => spy.mock.restore());
    const requests = spy.mock.calls.map(({ arguments: [request] }) => request);
    return { inside, retained: requests.filter((one) => one.getRetainondelete()).map((one) => one.getName()) };
  }

  it("is a deferred object that holds data or is marked, which no role owns", async () => {
    const deferredManifests = [
      ...["Namespace", "PersistentVolume", "PersistentVolumeClaim", "ConfigMap"].map((kind) => object(kind)),
      object("CustomResourceDefinition", "apiextensions.k8s.io/v1"),
      object("Service", "v1", { annotations: { [KEEP]: "true" } }),
    ];
    const { inside, retained } = await render({ addons: { deferredManifests } });
    const { items } = JSON.parse(one(inside, "ConfigMap", "deferred-manifests").data["objects.json"]);
    const owned = items.filter(({ metadata }) => metadata.ownerReferences).map(({ kind }) => kind);
    assert.deepEqual(owned, ["ConfigMap"]);
    assert.equal(retained.filter((name) => name.startsWith("web/deferred/")).length, 5);
  });

  it("is each of Calico's CRDs", async () => {
    const { retained } = await render({});
    assert.equal(retained.filter((name) => name.endsWith(".crd.projectcalico.org")).length, 22);
  });

  for (const [title, metadata, expected] of [
    ["someone else made", {}, true],
    ["another Pulumi program made", { annotations: { "pulumi.com/skipAwait": "true" } }, true],
    ["a run took over", { annotations: { ...NO_WAIT, [KEEP]: "true" } }, true],
    ["a run made", { annotations: NO_WAIT }, false],
    ["the Job made", { ownerReferences: [{ name: "seedbed:deferred:configmap:default:a" }] }, false],
  ] as any) {
    it(`is ${expected ? "" : "not "}an object that ${title}`, () => assert.equal(isForeign({ metadata }), expected));
  }

  it("alone may move between the two lists", () => {
    const [before, now] = [
      { direct: ["a", "b"], deferred: ["c", "d"], kept: ["b", "d"] },
      { direct: ["c", "d", "new"], deferred: ["a", "b"] },
    ];
    assert.deepEqual(
      objectionsToMoves(now, before).map((text) => text.split(" ")[0]),
      ["c", "a"],
    );
    assert.deepEqual(objectionsToMoves(now), []);
  });
});
