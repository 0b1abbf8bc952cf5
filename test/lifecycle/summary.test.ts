import assert from "node:assert/strict";
import { aboutNodes, nodesToRejoin } from "../../components/guards/old-nodes";
import { effectsOf } from "../../components/kubernetes/effects";
import { intentOf } from "../../components/records/intent";
import { shootSchema } from "../../components/spec/shoot";
import { describeEffects, nextSteps } from "../../components/summary/lines";
import { factsOf } from "../support/facts";
import { one, renderShoot } from "../support/render";

const intent = (more = {}) => intentOf(shootSchema.parse({ version: "1.34.3", ...more }), "shoot--prod--web");
const inputs = (name, template, replicas = 1) => ({ metadata: { name }, spec: { template, replicas } });
const WORKLOAD = { type: "kubernetes:apps/v1:Deployment", name: "web/any" };
const changed = (name, type = WORKLOAD.type) => ({
  ...WORKLOAD,
  type,
  before: inputs(name, "old"),
  after: inputs(name, "new"),
  rolls: true,
});
const describeChanges = (changes, now, finished) => describeEffects(changes.flatMap(effectsOf), now, finished);

describe("the summary of a run", () => {
  it("tells a restart from a start, a resize and a stop", () => {
    const changes: any = [
      changed("coredns"),
      { ...WORKLOAD, after: inputs("new", "a") },
      { ...WORKLOAD, before: inputs("woken", "a", 0), after: inputs("woken", "a") },
      { ...WORKLOAD, before: inputs("grown", "a"), after: inputs("grown", "a", 2) },
      { ...WORKLOAD, before: inputs("stopped", "a"), after: inputs("stopped", "b", 0), rolls: true },
      changed("web-large", "kubernetes:cluster.k8s.io/v1alpha1:MachineDeployment"),
      {
        type: "kubernetes:helm.sh/v3:Release",
        name: "web/cilium",
        before: { name: "cilium" },
        after: { name: "cilium" },
      },
    ];
    assert.deepEqual(describeChanges(changes, intent(), intent()), [
      "starts new, woken",
      "stops every pod of stopped",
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

  it("says how a new minor is taken back, and nothing of that for a new patch", () => {
    assert.match(
      describeChanges([], intent(), intent({ version: "1.33.4" })).join(),
      /1\.33\.4 to 1\.34\.3,can be undone/,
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
      rootCA: {
        metadata: { managedFields: [{ time: "2026-12-01T05:00:00Z" }] },
        data: { "ca.crt": "-----BEGIN CERTIFICATE-----\n".repeat(authorities) },
      },
      nodes: [node("early", 4), node("late", 6), node("pooled", 4)],
      machines: [{ metadata: { labels: { "seedbed.io/pool": "a" } }, status: { nodeRef: { name: "pooled" } } }],
    } as any);

  it("are those outside the pools that joined before the new authorities came", () => assert.match(ask(2), /: early$/));
  it("are all of them until then", () => assert.match(ask(1), /: early, late$/));
});

describe("a kube-proxy and CoreDNS that Seedbed does not run", () => {
  const pod = (app, hour) => ({
    metadata: {
      namespace: "kube-system",
      name: `${app}-${hour}`,
      labels: { "k8s-app": app },
      creationTimestamp: `2026-12-01T0${hour}:00:00Z`,
    },
  });
  function refusals(config) {
    const inPhase = (phase) => ({ ...config, rotation: { authorities: { generation: 2, phase } } });
    const [question] = aboutNodes(factsOf(inPhase("activate"), { before: inPhase("prepare") }));
    const rootCA = {
      metadata: { managedFields: [{ time: "2026-12-01T05:00:00Z" }] },
      data: { "ca.crt": "BEGIN CERTIFICATE".repeat(2) },
    };
    const pods = [pod("kube-proxy", 4), pod("kube-dns", 4), pod("kube-dns", 6), pod("other", 4)];
    return question
      .answer({ rootCA, nodes: [], machines: [], pods } as any)
      .map(({ message }) => message)
      .join();
  }

  it("must have started after the new CAs came, before those sign", () => {
    assert.match(refusals({ addons: { coreDNS: { enabled: false } } }), /stale: kube-dns-4;/);
    assert.match(refusals({ kubeProxy: { enabled: false } }), /stale: kube-proxy-4;/);
    assert.equal(refusals({}), "");
  });
});

describe("the proof that a run has reached the shoot", () => {
  const checksum = async (shoot) =>
    one((await renderShoot(shoot)).inside, "ConfigMap", "seedbed-receipt").data.checksum;

  it("changes with what is inside the shoot, and not with what fixes its API", async () => {
    const usual = await checksum({});
    assert.notEqual(await checksum({ kubeAPIServer: { verifyKubelets: true } }), usual);
    assert.notEqual(await checksum({ allowPrivilegedContainers: true }), usual);
    assert.equal(await checksum({ etcd: { quota: "4Gi" }, deletionProtection: false }), usual);
  });
});
