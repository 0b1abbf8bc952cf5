import assert from "node:assert/strict";
import { refusalsOf } from "../../components/guards";
import { objectionsToCloud } from "../../components/guards/cloud";
import { foundingOf } from "../../components/guards/lost-data";
import { mayHaveServed, neverRan } from "../../components/guards/past-runs";
import { objectionsToMove } from "../../components/guards/seed-identity";
import { objectionsTo } from "../../components/guards/transitions";
import { expiryWarning } from "../../components/lifecycle/expiry";
import { intentOf } from "../../components/records/intent";
import { waitForOldServers } from "../../components/runtime/old-servers";
import { shootSchema } from "../../components/spec/shoot";
import { exampleOf } from "../support/clouds";
import { factsOf, LOST } from "../support/facts";
import { fakeApi } from "../support/fake-api";

const facts = ({ oldestKubelet = 0, ...config }: any = {}) => ({
  ...intentOf(shootSchema.parse({ version: "1.33.4", ...config }), config.namespace ?? "ns"),
  oldestKubelet,
});
const claim = (storage, isBound = true) => ({ storage, isBound });
const settled = (config = {}) => ({
  tried: facts(config),
  finished: facts(config),
  triedMayHaveServed: true,
  claim: claim(facts(config).storage),
});
const failed = (tried, triedMayHaveServed, finished: any = {}) => ({
  tried: facts(tried),
  finished: finished ? facts(finished) : undefined,
  triedMayHaveServed,
});
const keys = (generation, phase) => ({ rotation: { encryptionKey: { generation, phase } } });
const etcd = (tag) => ({ images: { etcd: `registry.k8s.io/etcd:${tag}-0` } });

const image = (tag) => ({ images: { kubeAPIServer: `example.com/api:v${tag}` } });
const issuers = (...serviceAccountIssuers) => ({ kubeAPIServer: { serviceAccountIssuers } });
const ENCRYPTED = { kubeAPIServer: { encryptedResources: ["configmaps"] } };

describe("guards", () => {
  for (const [title, history, now, expected] of [
    ["allow the next minor", settled(), { version: "1.34.3" }],
    [
      "refuse an image that goes back a minor",
      { ...settled(), servingMinor: 33 },
      image("1.32.0"),
      /^images.kubeAPIServer: .*from 1.33 to 1.32/,
    ],
    ["allow the older image that runs already", { ...settled(), servingMinor: 32 }, image("1.32.0")],
    ["refuse dropping a newer image", settled(image("1.34.0")), {}, /^images.kubeAPIServer: .*from 1.34 to 1.33/],
    [
      "refuse dropping the issuer that signs",
      settled(issuers("https://a")),
      issuers("https://b"),
      /would lose https:\/\/a/,
    ],
    ["refuse that after a failed run too", failed(issuers("https://a"), true), {}, /would lose https:\/\/a/],
    [
      "refuse a newer image in sleep",
      settled(),
      { ...image("1.34.0"), hibernated: true },
      /^images.kubeAPIServer: .*awake/,
    ],
    ["allow dropping one that only verifies", settled(issuers("https://b", "https://a")), issuers("https://b")],
    ["allow taking a resource off the encrypted ones", settled(ENCRYPTED), {}],
    ["refuse that before its run has finished", failed(ENCRYPTED, true), {}, /cannot lose configmaps/],
    ["allow an older patch", settled(), { version: "1.33.1" }],
    ["refuse a skipped minor, naming the next", settled(), { version: "1.35.0" }, /^version: .*go to 1\.34/],
    [
      "refuse an upgrade in an abandoning run",
      settled(),
      { version: "1.34.3", hibernated: true, teardown: { abandon: true } },
      /^hibernated: a change of version/,
    ],
    ["refuse a downgrade", settled(), { version: "1.32.3" }, /^version: .*downgrade/],
    ["allow undoing an upgrade that never served", failed({ version: "1.34.3" }, false), {}],
    ["allow undoing an upgrade that may have written", failed({ version: "1.34.3" }, true), {}],
    [
      "refuse going on from an unfinished upgrade",
      failed({ version: "1.34.3" }, true),
      { version: "1.35.0" },
      /^version: .*skips/,
    ],
    [
      "allow any version and range on a shoot that never ran",
      failed({ version: "1.36.0" }, false, null),
      { networks: { pods: "10.0.0.0/16" } },
    ],
    [
      "refuse a step that leaves a running pool behind",
      settled({ oldestKubelet: 30 }),
      { version: "1.34.3" },
      /^version: .*move the pools to 1\.31/,
    ],
    ["refuse another pod range", settled(), { networks: { pods: "10.0.0.0/16" } }, /^networks\.pods: cannot change/],
    [
      "refuse another node mask",
      settled(),
      { kubeControllerManager: { nodeCIDRMaskSize: 25 } },
      /nodeCIDRMaskSize: cannot change/,
    ],
    ["allow spelling out the default mask", settled(), { kubeControllerManager: { nodeCIDRMaskSize: 24 } }],
    [
      "refuse another encapsulation",
      settled(),
      { addons: { calico: { encapsulation: "ipip" } } },
      /^addons\.calico\.encapsulation: cannot change/,
    ],
    ["refuse another namespace", settled(), { namespace: "other" }, /^namespace: cannot change from ns to other/],
    ["refuse a smaller volume", settled({ etcd: { storage: "20Gi" } }), {}, /^etcd\.storage: .*20Gi or more/],
    ["allow a larger volume in other units", settled(), { etcd: { storage: "1Ti" } }],
    [
      "refuse another storage class",
      settled(),
      { etcd: { storageClass: "fast" } },
      /^etcd\.storageClass: cannot change from \(not set\) to fast/,
    ],
    [
      "allow going back from a size that the claim never got",
      { ...failed({ etcd: { storage: "20Gi" } }, true), claim: claim("10Gi") },
      {},
    ],
    [
      "allow another class on a seed that has no claim",
      { ...settled(), claim: undefined },
      { etcd: { storageClass: "fast" } },
    ],
    [
      "allow another class in place of one that never gave a volume",
      { ...settled(), claim: claim("10Gi", false) },
      { etcd: { storageClass: "fast" } },
    ],
    [
      "allow going back to the class that a claim got its volume from after all",
      { ...settled({ etcd: { storageClass: "fast" } }), claim: { ...claim("10Gi"), storageClass: "slow" } },
      { etcd: { storageClass: "slow" } },
    ],
    [
      "allow undoing an etcd upgrade that never started",
      { ...failed(etcd("3.7.0"), true), triedEtcdNeverRan: true },
      {},
    ],
    [
      "allow going back from an unfinished last phase",
      failed(keys(2, "complete"), true, keys(2, "activate")),
      keys(2, "activate"),
    ],
    [
      "refuse going back from a finished last phase",
      settled(keys(2, "complete")),
      keys(2, "activate"),
      /^rotation\.encryptionKey: /,
    ],
    ["refuse shrinking etcd", settled({ highAvailability: "node" }), {}, /^highAvailability: /],
    ["refuse an etcd downgrade", settled(), etcd("3.5.32"), /^images\.etcd: .*cannot read/],
    ["refuse etcd 3.6 after an early 3.5", settled(etcd("3.5.21")), {}, /^images\.etcd: .*3\.5\.26/],
    ["allow etcd 3.6 after 3.5.26", settled(etcd("3.5.26")), {}],
    ["refuse a skipped etcd minor", settled(etcd("3.5.32")), etcd("3.7.0"), /^images\.etcd: .*go to 3\.6 first/],
    ["allow starting a rotation", settled(), keys(2, "prepare")],
    [
      "refuse a skipped phase, naming the next",
      settled(keys(2, "prepare")),
      keys(2, "complete"),
      /^rotation\.encryptionKey: .*phase: activate/,
    ],
    [
      "refuse dropping a key before its phase has finished",
      failed(keys(2, "activate"), true, keys(2, "prepare")),
      keys(2, "complete"),
      /has not finished/,
    ],
    ["allow repeating an unfinished phase", failed(keys(2, "activate"), true, keys(2, "prepare")), keys(2, "activate")],
    ["refuse removing the rotation block", settled(keys(2, "complete")), {}, /^rotation\.encryptionKey: /],
    ["allow sleeping", settled(), { hibernated: true }],
    ["refuse a shoot that is born asleep", failed({}, false, null), { hibernated: true }, /^hibernated: .*come up/],
    [
      "allow abandoning a shoot that never came up",
      failed({}, false, null),
      { hibernated: true, teardown: { abandon: true } },
    ],
    [
      "refuse an upgrade while asleep",
      settled({ hibernated: true }),
      { hibernated: true, version: "1.34.3" },
      /^hibernated: a change of version/,
    ],
  ] as any) {
    it(title, () => {
      const objections = objectionsTo(facts(now), history).map(({ path, message }) => `${path}: ${message}`);
      assert.equal(objections.length, expected ? 1 : 0, objections.join("\n"));
      if (expected) assert.match(objections[0], expected);
    });
  }
});

describe("whether an upgrade may have written", () => {
  const metadata = (version) => ({ labels: { role: "apiserver", "app.kubernetes.io/version": version } });
  const pod = (version, status) => ({
    metadata: metadata(version),
    status: { containerStatuses: [{ name: "kube-apiserver", ...status }] },
  });
  const ended = (seconds) => ({
    lastState: { terminated: { startedAt: "2030-01-01T00:00:00Z", finishedAt: `2030-01-01T00:00:${seconds}Z` } },
  });
  const old = pod("1.33.4", { state: { running: {} } });
  for (const [title, template, pods, expected] of [
    ["no, if the Deployment was never changed", "1.33.4", [old], false],
    ["no, if the image was never pulled", "1.34.3", [old, pod("1.34.3", { state: { waiting: {} } })], false],
    ["no, if it rejected its flags at once", "1.34.3", [old, pod("1.34.3", ended("01"))], false],
    ["yes, if it crashed later", "1.34.3", [old, pod("1.34.3", ended("20"))], true],
    ["yes, if it runs", "1.34.3", [old, pod("1.34.3", { state: { running: {} } })], true],
    ["yes, if the old pods are gone", "1.34.3", [pod("1.34.3", { state: { waiting: {} } })], true],
    ["yes, if its pods are gone", "1.34.3", [old], true],
  ] as any) {
    it(title, () =>
      assert.equal(
        mayHaveServed("1.34.3", { spec: { template: { metadata: metadata(template) } } } as any, pods, true),
        expected,
      ),
    );
  }
});

describe("whether an etcd version never ran", () => {
  const pod = (tag, status) =>
    ({ spec: { containers: [{ image: `etcd:${tag}-0` }] }, status: { containerStatuses: [status] } }) as any;
  it("is proven only by members that still wait for its image", () => {
    const [old, pulling] = [pod("3.6.12", { state: { running: {} } }), pod("3.7.0", { state: { waiting: {} } })];
    const crashed = pod("3.7.0", { state: { waiting: {} }, lastState: { terminated: {} } });
    assert.deepEqual(
      [[old, pulling], [old], [pulling, crashed]].map((pods) => neverRan("3.7.0", pods)),
      [true, false, false],
    );
  });
});

describe("moving a stack to another seed", () => {
  const move = (movedFrom, fenced = false) =>
    objectionsToMove({ identity: "b", fenced }, { identity: "a", fenced }, movedFrom).join();
  it("needs the old seed's identity, and a fence that is not left from an earlier move", () => {
    assert.match(move(undefined), /seed\.movedFrom: a$/);
    assert.equal(move("a"), "");
    assert.match(move("a", true), /^seed\.previousSeedFenced: /);
  });

  it("keeps movedFrom until the old seed is fenced", () => {
    assert.match(
      objectionsToMove({ identity: "b" }, { identity: "b", awaitsFence: true }, undefined).join(),
      /^seed\.movedFrom: .*previousSeedFenced/,
    );
    assert.deepEqual(objectionsToMove({ identity: "b" }, { identity: "b", awaitsFence: false }, undefined), []);
  });
});

describe("a namespace that was lost", () => {
  const restore = {
    etcd: {
      backup: { recipients: [], s3: { endpoint: "https://s3.example.com", bucket: "etcd" } },
      restore: { id: "a", snapshot: "latest" },
    },
  };
  const remade = (restores = {}) => ({ ...LOST, uid: "new", record: { restores } });
  const entry = (phase) => ({ a: { snapshot: "latest", phase } });
  const cases: [string, object, object, RegExp?, string?][] = [
    [
      "is refused",
      {},
      { observed: { ...LOST, uid: undefined } },
      /^shoots\.web\.etcd\.restore: .*abandonLostData: home$/,
    ],
    ["is refused after it was made again", {}, { observed: remade() }, /were lost/],
    ["is refused after a restore that failed", {}, { observed: remade(entry("asked")) }, /were lost/],
    [
      "is refused with the consent to another loss",
      { etcd: { abandonLostData: "older" } },
      { observed: remade() },
      /were lost/,
    ],
    [
      "starts empty with its own UID as consent",
      { etcd: { abandonLostData: "home" } },
      { observed: remade() },
      undefined,
      "again",
    ],
    ["comes back with a restore", restore, { observed: remade() }],
    ["is back once a restore has swapped its data", {}, { observed: remade(entry("swapping")) }],
    [
      "does not come back with a restore that has run before",
      restore,
      { observed: remade(), recorded: { data: { namespaceUID: "home", restoreID: "a" } } },
      /were lost.*new id/,
    ],
    [
      "is left to the run that wakes the shoot",
      { hibernated: true },
      { before: { hibernated: true }, observed: remade() },
    ],
    [
      "is not suspected in a first run",
      {},
      { recorded: null, observed: { ...LOST, uid: undefined } },
      undefined,
      "first",
    ],
    [
      "is not suspected after a first run that was killed",
      {},
      { recorded: { data: undefined }, observed: remade() },
      undefined,
      "first",
    ],
    ["is not made up for by a seed that has lost all inside", {}, { observed: { ...remade(), uid: "home" } }],
    ["is not new where a run has finished", {}, { recorded: { data: undefined }, observed: { isFounded: false } }],
  ];
  for (const [title, config, past, refusal, founding] of cases) {
    it(title, () => {
      const facts = factsOf(config, past);
      assert.match(refusalsOf(facts).join(), refusal ?? /^$/);
      assert.equal(foundingOf(facts), founding);
    });
  }

  it("refuses a restore's id that has been used for another snapshot", () => {
    const record = { restores: { a: { snapshot: "2026-12-01T03-00-00Z", phase: "done" } } };
    assert.match(refusalsOf(factsOf(restore, { before: restore, record })).join(), /choose a new id/);
  });
});

describe("a shoot that another state runs", () => {
  it("is refused to a state that has none of its name, or has it on another seed", () => {
    for (const recorded of [null, { seed: "other" }])
      assert.match(
        refusalsOf(factsOf({}, { recorded })).join(),
        /^shoots\.web\.namespace: ns already exists on the seed/,
      );
  });

  it("must be moved on purpose after it was recovered from another seed", () => {
    const recorded = { seed: "other", isRecovered: true };
    assert.match(
      refusalsOf(factsOf({}, { recorded, observed: { ...LOST, uid: undefined } })).join(),
      /seed\.movedFrom: other$/,
    );
  });
});

describe("the place of a shoot's machines", () => {
  const before = { cloud: { provider: "kubevirt", namespace: "a" } };
  const validate = (cloud, abandon = false) =>
    objectionsToCloud(factsOf({ cloud, teardown: { abandon } }, { before })).join();

  it("changes only if they are abandoned, and never to another cloud", () => {
    assert.match(
      validate({ provider: "kubevirt", namespace: "b" }),
      /^shoots\.web\.cloud\.namespace: cannot change from a to b/,
    );
    assert.match(validate(exampleOf("hetzner").shoot.cloud, true), /^shoots\.web\.cloud\.provider: /);
    assert.deepEqual(
      [
        validate({ provider: "kubevirt", namespace: "b" }, true),
        validate({ provider: "kubevirt", namespace: "a", infraStorageClassName: "x" }),
      ],
      ["", ""],
    );
  });
});

describe("rewriting Secrets", () => {
  it("does not begin while an old API server is still stopping", async () => {
    const seed = (deletionTimestamp) =>
      fakeApi({ list: async () => [{ metadata: { name: "old", deletionTimestamp } }] });
    await assert.rejects(waitForOldServers(seed("2030-01-01T00:00:00Z"), "ns", 0), /pod old has not stopped/);
    await waitForOldServers(seed(undefined), "ns", 0);
  });
});

describe("the warning about expiry", () => {
  it("comes a year before the authorities end", () => {
    const expiry = { authorities: "2040-01-01T00:00:00.000Z" };
    assert.equal(expiryWarning("web", expiry, new Date("2038-12-01")), undefined);
    assert.match(
      expiryWarning("web", expiry, new Date("2039-02-01")),
      /^shoots\.web\.rotation\.authorities: they expire on 2040-01-01/,
    );
  });
});
