import assert from "node:assert/strict";
import { intentOf } from "../../components/guards/intent";
import { nodesToRejoin } from "../../components/guards/old-nodes";
import { shootSchema } from "../../components/spec/shoot";
import { describeChanges, nextSteps } from "../../components/summary/lines";
import { one, renderShoot } from "../support/render";

const intent = (more = {}) => intentOf(shootSchema.parse({ version: "1.34.3", ...more }), "shoot--prod--web");
const inputs = (name, template, replicas = 1) => ({ metadata: { name }, spec: { template, replicas } });
const changed = (name, kind: any = "workload") => ({ kind, before: inputs(name, "old"), now: inputs(name, "new") });

describe("the summary of a run", () => {
  it("tells a restart from a start, a resize and a stop", () => {
    const changes: any = [
      changed("coredns"),
      { kind: "workload", now: inputs("new", "a") },
      { kind: "workload", before: inputs("woken", "a", 0), now: inputs("woken", "a") },
      { kind: "workload", before: inputs("grown", "a"), now: inputs("grown", "a", 2) },
      { kind: "workload", before: inputs("stopped", "a"), now: inputs("stopped", "b", 0) },
      changed("web-large", "pool"),
      { kind: "chart", before: { name: "cilium" }, now: { name: "cilium" } },
    ];
    assert.deepEqual(describeChanges(changes, intent(), intent()), [
      "starts new, woken",
      "restarts coredns",
      "may restart the pods of chart cilium",
      "replaces every machine of web-large",
    ]);
  });

  it("says that the API goes down only if etcd has one member", () => {
    const available = intent({ highAvailability: "node" });
    assert.match(describeChanges([changed("etcd")], intent(), intent()).join(), /takes the API down/);
    assert.deepEqual(describeChanges([changed("etcd")], available, available), ["restarts etcd"]);
  });

  it("calls a new minor final, and a new patch not", () => {
    assert.match(
      describeChanges([], intent(), intent({ version: "1.33.4" })).join(),
      /1\.33\.4 to 1\.34\.3,cannot be undone/,
    );
    assert.doesNotMatch(describeChanges([], intent(), intent({ version: "1.34.1" })).join(), /undone/);
  });

  it("names the next phase of each rotation that is under way", () => {
    const { rotation } = intent({ rotation: { serviceAccountKey: { generation: 2, phase: "activate" } } });
    assert.match(
      nextSteps(rotation).join("\n"),
      /^wait an hour.*then set rotation\.serviceAccountKey\.phase: complete$/,
    );
    assert.deepEqual(nextSteps(intent().rotation), []);
  });
});

describe("the nodes that must join again", () => {
  const node = (name, hour) => ({ metadata: { name, creationTimestamp: `2026-12-01T0${hour}:00:00Z` } });
  const ask = (authorities) =>
    nodesToRejoin({
      get: async () => ({
        metadata: { managedFields: [{ time: "2026-12-01T05:00:00Z" }] },
        data: { "ca.crt": "-----BEGIN CERTIFICATE-----\n".repeat(authorities) },
      }),
      list: async (path) =>
        path.endsWith("/nodes")
          ? [node("early", 4), node("late", 6), node("pooled", 4)]
          : [{ metadata: { labels: { "seedbed.io/pool": "a" } }, status: { nodeRef: { name: "pooled" } } }],
    } as any);

  it("are those outside the pools that joined before the new authorities came", async () =>
    assert.match(await ask(2), /: early$/));
  it("are all of them until then", async () => assert.match(await ask(1), /: early, late$/));
});

describe("the proof that a run has reached the shoot", () => {
  const checksum = async (shoot) =>
    one((await renderShoot(shoot)).inside, "ConfigMap", "seedbed-receipt").data.checksum;

  it("changes with what is inside the shoot, and not with what mends its API", async () => {
    const usual = await checksum({});
    assert.notEqual(await checksum({ kubeAPIServer: { verifyKubelets: true } }), usual);
    assert.notEqual(await checksum({ allowPrivilegedContainers: true }), usual);
    assert.equal(await checksum({ etcd: { quota: "4Gi" }, deletionProtection: false }), usual);
  });
});
