import assert from "node:assert/strict";
import { releasingLeases } from "../components/lifecycle/leases";
import { containerOf, flagsOf, renderShoot } from "./support/render";

describe("a shoot's size", () => {
  it("raises requests and rates, under the user's own", async () => {
    const own = { requests: { cpu: "1", memory: "1Gi" } };
    const { seed } = await renderShoot({
      size: "large",
      resources: { etcd: own },
      kubeScheduler: { extraArgs: { "kube-api-qps": 7 } },
    });
    assert.deepEqual(containerOf(seed, "etcd").resources, own);
    assert.equal(containerOf(seed, "kube-controller-manager").resources.limits.cpu, undefined);
    assert.equal(flagsOf(seed, "kube-apiserver")["max-requests-inflight"], "1600");
    assert.deepEqual(
      ["kube-controller-manager", "kube-scheduler"].map((name) => flagsOf(seed, name)["kube-api-qps"]),
      ["100", "7"],
    );
  });

  it("changes nothing inside the shoot", async () => {
    const inside = async (size) => new Set((await renderShoot({ size })).inside);
    assert.deepEqual(await inside("medium"), await inside("small"));
  });
});

describe("waking", () => {
  it("frees only the lease of a controller that has no pod and is to have none", async () => {
    const freed = async (replicas, pods) => {
      const deleted = [];
      const seed = {
        get: async (path) => (path.endsWith("scheduler") ? { spec: { replicas, selector: {} } } : undefined),
        list: async () => pods,
      };
      const operation = releasingLeases("web", { api: async () => seed } as any, "home");
      await operation.run({ send: async (_, path) => deleted.push(path.split("/").at(-1)) } as any);
      return deleted;
    };
    assert.deepEqual([await freed(0, []), await freed(1, []), await freed(0, [{}])], [["kube-scheduler"], [], []]);
  });
});
