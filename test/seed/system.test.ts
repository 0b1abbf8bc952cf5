import assert from "node:assert/strict";
import { buildStack } from "../../components";
import { named, one, renderProgram } from "../support/render";

const render = async (seed) => (await renderProgram(() => buildStack({ seed }))).seed;

describe("SeedSystem", () => {
  it("makes Gardener's ten priority classes, and reserves room that no run waits for", async () => {
    const objects = await render({});
    const values = Object.fromEntries(
      named(objects, "PriorityClass").map(({ metadata, value }) => [metadata.name, value]),
    );
    const expected = [100, 200, 300, 400, 500, 600, 700, 800, 900].map((level) => [
      `gardener-system-${level}`,
      999998000 + level,
    ]);
    assert.deepEqual(values, { ...Object.fromEntries(expected), "gardener-reserve-excess-capacity": -5 });

    const { metadata, spec } = one(objects, "Deployment", "reserve-excess-capacity-0");
    const reserved = { cpu: "2", memory: "6Gi" };
    assert.deepEqual(
      [metadata.namespace, metadata.annotations["pulumi.com/skipAwait"], spec.replicas],
      ["garden", "true", 2],
    );
    assert.deepEqual(spec.template.spec.containers[0].resources, { requests: reserved, limits: reserved });
    assert.equal(spec.template.spec.priorityClassName, "gardener-reserve-excess-capacity");
  });

  it("gives each config its own Deployment, with a pod for each zone", async () => {
    const special = {
      resources: { cpu: "1" },
      nodeSelector: { pool: "etcd" },
      tolerations: [{ key: "etcd", operator: "Exists" }],
    };
    const objects = await render({
      zones: ["a", "b", "c"],
      system: { reserveExcessCapacity: { configs: [{ resources: { memory: "1Gi" } }, special] } },
    });
    const [first, second] = [0, 1].map((index) => one(objects, "Deployment", `reserve-excess-capacity-${index}`).spec);
    assert.deepEqual(
      [second.replicas, second.template.spec.nodeSelector, second.template.spec.tolerations],
      [3, special.nodeSelector, special.tolerations],
    );
    assert.notDeepEqual(first.selector, second.selector);
  });

  it("reserves nothing when told not to, and makes nothing when another stack owns the seed", async () => {
    assert.deepEqual(named(await render({ system: { reserveExcessCapacity: { enabled: false } } }), "Deployment"), []);
    assert.deepEqual(await render({ system: { enabled: false } }), []);
  });
});
