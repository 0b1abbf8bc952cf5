import assert from "node:assert/strict";
import { describeHold, holdsOn } from "../../cli/reconcile/holds";
import { passOver } from "../../cli/reconcile/pass";
import { fakeApi } from "../support/fake-api";

const urnOf = (type, name) => `urn:pulumi:prod::seedbed::seedbed:index:Shoot$${type}::${name}`;
const step = (op, type, name, inputs = {}, more = {}): any => {
  const urn = urnOf(type, name);
  return { op, type, urn, old: { urn, inputs }, new: { urn, inputs }, ...more };
};
const object = (op, kind, old = {}) => {
  const change = step(op, `kubernetes:core/v1:${kind}`, "web/manifests/shop", { metadata: { name: "shop" } });
  return { ...change, old: { ...change.old, ...old } };
};
const RELEASE = step("delete", "kubernetes:helm.sh/v3:Release", "web/db", { name: "db", namespace: "ns" });
const stash = (op, name, input = {}) => step(op, "pulumi:index:Stash", `web/${name}`, { input });
const operation = (name, does) => stash("update", `operation/${name}`, { does });
const rolling = (type, name, path = "spec.template.spec") =>
  step("update", type, `web/${name}`, { metadata: { name }, spec: { replicas: 1 } }, { detailedDiff: { [path]: {} } });

/** Never open while these tests run. */
const CLOSED = { start: `0 ${(new Date().getUTCHours() + 12) % 24} * * *`, duration: "1h", timeZone: "UTC" };
const record = (input = {}) => stash("same", "record", { maintenance: CLOSED, ...input });
const ETCD = rolling("kubernetes:apps/v1:StatefulSet", "etcd");
const POOL = rolling("kubernetes:cluster.k8s.io/v1alpha1:MachineDeployment", "default");
const RENEWAL = stash("replace", "certificate/etcd-server");
const lost = (name) => step("create", "kubernetes:apps/v1:Deployment", `web/${name}`);
const server = (readyReplicas) => {
  const change = rolling("kubernetes:apps/v1:Deployment", "kube-apiserver");
  return { ...change, old: { ...change.old, outputs: { status: { readyReplicas } } } };
};

describe("what an unattended run leaves out", () => {
  const cases: [string, object[], RegExp?][] = [
    ["a restore", [operation("restore", "restores it")], /a person: the run restores it$/],
    ["a rotation's phase", [operation("rotate-keys", "rotates")], /a person: the run rotates$/],
    ["a shoot's deletion", [step("delete", "seedbed:index:Shoot", "web")], /a person: the run deletes the shoot/],
    ["giving up lost data", [step("create", "kubernetes:core/v1:ConfigMap", "web/etcd-abandon")], /starts etcd empty/],
    ["a restart of etcd and of machines", [record(), ETCD, POOL], /its window at .* restarts etcd, and replaces the m/],
    ["a pool's removal", [record(), { ...POOL, op: "delete" }], /its window at .*deletes the machines of default/],
    ["a renewal, which has a run of its own", [record(), ETCD, RENEWAL], /restarts etcd/],
    ...["Namespace", "PersistentVolumeClaim", "PersistentVolume", "CustomResourceDefinition"].flatMap((kind) =>
      ["delete", "replace"].map((op): [string, object[], RegExp] => [
        `a step to ${op} a ${kind}`,
        [object(op, kind)],
        new RegExp(`a person: the run deletes ${kind} shop,`),
      ]),
    ),
    ["a release's removal", [RELEASE], /a person: the run deletes Helm release ns\/db,/],
    [
      "a deferred PVC's removal",
      [stash("delete", "deferred/pvc", { kind: "PersistentVolumeClaim", metadata: { name: "a" } })],
      /a person: the run deletes PersistentVolumeClaim a,/,
    ],
    ["no Namespace that is retained", [object("delete", "Namespace", { retainOnDelete: true })]],
    ["no change to a Namespace", [object("update", "Namespace"), object("delete", "NamespacePatch")]],
    ["no other deletion", [object("delete", "ConfigMap")]],
    [
      "machines, while the API is down",
      [record(), ETCD, POOL, lost("kube-apiserver")],
      /the run replaces the m.*its API is down/,
    ],
    ["nothing without a window", [record({ maintenance: undefined }), ETCD, POOL]],
    ["nothing in the window", [record({ maintenance: { ...CLOSED, duration: "14h" } }), ETCD]],
    ["no falling asleep", [record({ hibernated: true }), ETCD, POOL]],
    ["no resizing", [record(), rolling(POOL.type, "default", "spec.replicas")]],
    ["no other restart", [record(), server(1)]],
    ["a restart of etcd under an API that works", [record(), ETCD, server(1)], /restarts etcd$/],
    ["none under one that does not", [record(), ETCD, server(0)]],
  ];
  for (const [what, steps, expected] of cases) {
    it(what, () => {
      const holds = holdsOn(steps as any, new Date()).map(describeHold);
      assert.equal(holds.length, expected ? 1 : 0);
      if (expected) assert.match(holds[0], expected);
    });
  }
});

describe("a pass over a stack", () => {
  const SHOOT = urnOf("seedbed:index:Shoot", "web");
  const RESOURCES = [
    { urn: SHOOT, type: "seedbed:index:Shoot" },
    { ...record(), parent: SHOOT, inputs: { input: { namespace: "ns" } } },
    { ...ETCD, parent: SHOOT, inputs: { metadata: {}, spec: {} } },
    ...[RENEWAL, POOL].map(({ urn, type }) => ({ urn, type, parent: SHOOT })),
  ];

  /** `previews` and `ups` are the runs' results in turn. The seed keeps its Lease between passes. */
  function world({ previews = [], ups = [], pending = [] }: any) {
    const seen = { ups: [], lease: undefined, time: 1 };
    const result = (one) => ({ steps: [], notices: [], errors: [], breaksPolicy: false, ...one });
    const runner = {
      state: async () => ({
        deployment: { resources: RESOURCES, manifest: { time: `t${seen.time}` }, pending_operations: pending },
      }),
      preview: async (options) =>
        result(typeof previews[0] === "function" ? previews.shift()(options) : previews.shift()),
      up: async (options, wasKilled) => (seen.ups.push({ ...options, wasKilled }), seen.time++, result(ups.shift())),
    };
    const api = fakeApi({
      get: async () => seen.lease,
      send: async (_, __, lease) =>
        (seen.lease = { ...lease, spec: lease.spec.renewTime ? lease.spec : seen.lease?.spec }),
    });
    const pass = (dryRun = false) => passOver({ runner, dryRun, report() {}, connect: async () => api } as any);
    return { seen, pass };
  }
  const drift = { steps: [lost("coredns")] };

  it("applies drift, records its success, and makes no second run for nothing", async () => {
    const { seen, pass } = world({ previews: [drift, { steps: [operation("rewrite-secrets", "rewrites")] }] });
    assert.deepEqual(await pass(), { result: "updated", changes: 1, notes: [], exitStatus: 0 });
    assert.match(seen.lease.spec.renewTime, /\.\d{6}Z$/);
    assert.deepEqual([(await pass()).result, seen.ups.length], ["unchanged", 1]);
  });

  it("names what it deletes, and not what it leaves to a person", async () => {
    const [settings, retained] = [object("delete", "ConfigMap"), object("delete", "Secret", { retainOnDelete: true })];
    const { pass } = world({ previews: [{ steps: [settings, retained] }, { steps: [settings, RELEASE] }] });
    assert.deepEqual((await pass()).notes, ["the run deletes ConfigMap shop"]);
    assert.deepEqual((await pass()).notes, [
      "web waits for a person: the run deletes Helm release ns/db, with all that is in it",
    ]);
  });

  it("leaves the whole stack to a person if data outside its shoots would go", async () => {
    const urn = "urn:pulumi:prod::own::kubernetes:core/v1:Namespace::ops";
    const { seen, pass } = world({ previews: [{ steps: [{ op: "delete", urn, old: { urn } }] }] });
    const { exitStatus, notes } = await pass();
    assert.deepEqual([exitStatus, seen.ups], [1, []]);
    assert.match(notes[0], /^the stack waits for a person: the run deletes Namespace ops/);
  });

  it("fails again after a failed run that left nothing to change", async () => {
    const crash = { errors: ["kube-apiserver crashes"] };
    const { seen, pass } = world({ previews: [drift], ups: [crash, crash] });
    assert.deepEqual([(await pass()).exitStatus, (await pass()).result], [3, "failed"]);
    assert.deepEqual(seen.lease.spec, undefined);
    assert.match(seen.lease.metadata.annotations["seedbed.io/note"], /kube-apiserver crashes/);
  });

  it("writes nothing in a dry run, and nothing that breaks a policy", async () => {
    const { seen, pass } = world({ previews: [drift, {}, { ...drift, errors: ["policy a"], breaksPolicy: true }] });
    assert.deepEqual([(await pass(true)).exitStatus, (await pass(true)).exitStatus, seen.lease], [1, 0, undefined]);
    assert.deepEqual([(await pass()).exitStatus, seen.ups], [1, []]);
  });

  it("repairs drift while the config's changes wait for the window", async () => {
    const config = [record(), ETCD, RENEWAL];
    const previews = [{ steps: [...config, lost("coredns")] }, ({ refresh }) => ({ steps: refresh ? [] : config })];
    const { seen, pass } = world({ previews });
    const { result, changes, exitStatus } = await pass();
    assert.deepEqual([result, changes, exitStatus], ["updated", 1, 0]);
    assert.deepEqual(
      [seen.ups[0].exclude, seen.ups[0].held],
      [[SHOOT, record().urn, ETCD.urn, RENEWAL.urn, POOL.urn], ["web"]],
    );
  });

  it("makes no run that would leave out a new resource", async () => {
    const config = [record(), ETCD, lost("new")];
    const { seen, pass } = world({ previews: [{ steps: [...config, lost("coredns")] }, { steps: config }] });
    const { result, exitStatus, notes } = await pass();
    assert.deepEqual([result, exitStatus, seen.ups, seen.lease.spec], ["waiting", 1, [], undefined]);
    assert.match(notes[1], /^other changes wait with that \(1\)/);
  });

  it("calls for a person if what is missing must wait for the window too", async () => {
    const previews = [{ steps: [record(), POOL, { ...ETCD, op: "create" }] }, { errors: ["etcd not found"] }];
    const { exitStatus, notes } = await world({ previews }).pass();
    assert.deepEqual([exitStatus, /Until then it lacks web\/etcd;/.test(notes[0])], [1, true]);
  });

  it("leaves a protected shoot that has left the config to a person", async () => {
    const refusal = { errors: [`resource "${urnOf("pulumi:index:Stash", "web/removing this deletes")}" is protected`] };
    const { seen, pass } = world({ previews: [refusal, ({ exclude }) => (exclude.includes(SHOOT) ? {} : refusal)] });
    const { result, exitStatus, notes } = await pass();
    assert.deepEqual([result, exitStatus, seen.ups], ["waiting", 1, []]);
    assert.match(notes[0], /^web waits for a person/);
  });

  it("applies nothing over a state that changed during its preview", async () => {
    const { seen, pass } = world({ previews: [() => (seen.time++, drift), () => (seen.time++, drift)] });
    assert.deepEqual([(await pass()).result, seen.ups], ["failed", []]);
  });

  for (const asking of [{ errors: ["run `pulumi up --refresh`"] }, { notices: ["then run `pulumi up` once more"] }]) {
    it(`runs twice, and no more, for ${Object.keys(asking)} that ask for it`, async () => {
      const { seen, pass } = world({ previews: [drift, drift, drift], ups: [asking, asking], pending: [{}] });
      await pass();
      assert.deepEqual(
        seen.ups.map(({ wasKilled }) => wasKilled),
        [true, true],
      );
    });
  }
});
