import assert from "node:assert/strict";
import { renderConfig } from "../../cli/render";
import { pastRunsOf } from "../../components/guards/past-runs";
import { stepOf } from "../../components/guards/step";
import { objectionsToUncheckedStep } from "../../components/guards/unchecked-step";
import { SELECTORS, VERSION_LABEL } from "../../components/kubernetes/names";
import { findingsFor } from "../../components/guards/readiness";
import { aboutNewerNodes } from "../../components/guards/skew";
import { versionObjections, wayBack } from "../../components/guards/versions";
import { blocking } from "../../components/kubernetes/findings";
import { objectionToMinor } from "../../components/lifecycle/backup/restore";
import { intentOf } from "../../components/records/intent";
import { effectiveVersion } from "../../components/spec/upgrade";
import { describeEffects } from "../../components/summary/lines";
import { factsOf, LOST, specOf } from "../support/facts";

/** Takes a shoot through runs that finish, and returns its last two intents, or the first refusal. */
function walk(...configs) {
  let [before, last] = [undefined, undefined];
  for (const { restore, ...config } of configs.map((one) => (typeof one === "string" ? { version: one } : one))) {
    const [spec, past] = [specOf(config), last && { tried: last, finished: last, triedMayHaveServed: true }];
    const version = effectiveVersion(spec, [last?.version, last?.upgradedFrom]);
    const intent = { ...intentOf(spec, "ns", "awake", version), ...wayBack(version, past, restore) };
    const [refusal] = past ? versionObjections(intent, past) : [];
    if (refusal) return { refusal: `${refusal.path}: ${refusal.message}` };
    [before, last] = [last, intent];
  }
  return { before, last };
}

const emulating = (emulatedVersion, version = "1.34.3") => ({ version, emulatedVersion });

describe("the steps of a shoot's minor", () => {
  for (const [title, configs, refusal] of [
    ["go back after an upgrade, and up again", ["1.33.4", "1.34.3", "1.34.5", "1.33.9", "1.34.3", "1.33.4"]],
    ["go back from emulation at any time", ["1.33.4", emulating("1.33"), emulating("1.33", "1.35.0"), "1.33.4"]],
    ["go back after emulation has ended", ["1.33.4", emulating("1.33"), "1.34.3", emulating("1.33")]],
    ["never go back twice", ["1.32.3", "1.33.4", "1.34.3", "1.33.4", "1.32.3"], /downgrade from 1.33.4.*only once/],
    ["never go back two minors", ["1.32.3", "1.33.4", "1.34.3", "1.32.3"], /can go back only to 1.33.4/],
    ["never go below where a shoot began", ["1.34.3", emulating("1.33")], /^emulatedVersion: 1.33 is a downgrade/],
    ["never skip a minor by ending emulation", ["1.32.3", emulating("1.32"), "1.34.3"], /skips a minor/],
    ["go back with a restore", ["1.34.3", { version: "1.32.3", restore: { id: "a", isDue: true } }]],
    ["never go back with a restore that has run", ["1.34.3", { version: "1.32.3", restore: { id: "a" } }], /downgrade/],
  ] as any) {
    it(title, () =>
      refusal ? assert.match(walk(...configs).refusal, refusal) : assert.equal(walk(...configs).refusal, undefined),
    );
  }

  it("keep the nodes' patch under emulation", () => {
    assert.deepEqual(
      [walk("1.33.4", emulating("1.33")).last].map(({ version, binaries }) => [version, binaries]),
      [["1.33.4", "1.34.3"]],
    );
  });

  it("are summed up with the way back", () => {
    const lines = (...configs) =>
      (({ before, last }) => describeEffects([], last, before).join("\n"))(walk(...configs) as any);
    assert.match(
      lines("1.32.3", "1.33.4", "1.34.3"),
      /can be undone: set version: "1.33.4" again[^]*cannot be undone: the way back to 1.32.3 closes/,
    );
    assert.match(
      lines("1.33.4", emulating("1.33")),
      /to 1.34.3 as 1.33\ncan be undone: remove emulatedVersion and set version: "1.33.4", at any time$/,
    );
    assert.match(lines("1.33.4", emulating("1.33"), "1.33.4"), /^downgrades Kubernetes from 1.34.3 as 1.33 to 1.33.4$/);
  });

  it("refuse to go back below a node that no run takes back", () => {
    const [asked] = aboutNewerNodes({ ...factsOf({ version: "1.33.4" }), step: { minor: "back" } });
    const node = (name, labels = {}) => ({
      metadata: { name, labels },
      status: { nodeInfo: { kubeletVersion: "v1.34.3" } },
    });
    const [{ message }] = asked.answer({
      nodes: [node("own"), node("host", { "seedbed.io/pool": "a" })],
      machines: [],
    } as any);
    assert.match(message, /older than own \(1.34.3\); first take/);
  });

  it("refuse a snapshot of a newer minor, and one of no known minor for going back", () => {
    assert.match(objectionToMinor({ snapshot: "s", minor: 34 }, 33), /made by Kubernetes 1.34/);
    assert.match(objectionToMinor({ snapshot: "s" }, 33, 34), /restore it under 1.34/);
    assert.deepEqual(
      [objectionToMinor({ snapshot: "s" }, 33), objectionToMinor({ snapshot: "s", minor: 31 }, 33, 34)],
      [undefined, undefined],
    );
  });
});

describe("emulatedVersion", () => {
  const render = async (shoot) =>
    (await renderConfig({ seed: { kubeconfig: "x", context: "x" }, shoots: { web: shoot } }, "dev", [])).objects;

  it("gives three programs the new images and the flag, and all else the old minor", async () => {
    const text = JSON.stringify(await render(emulating("1.33")));
    assert.deepEqual([...new Set(text.match(/kube-[\w-]+:v1[\d.]+/g))].sort(), [
      "kube-apiserver:v1.34.3",
      "kube-controller-manager:v1.34.3",
      "kube-proxy:v1.33.13",
      "kube-scheduler:v1.34.3",
    ]);
    assert.deepEqual(
      [/--emulated-version=1.33/g, /--emulation-forward-compatible=true/g].map((flag) => text.match(flag).length),
      [3, 1],
    );
    assert.match(text, /kubernetesVersion: v1.33.13/);
  });

  for (const [shoot, refusal] of [
    [emulating("1.34"), /emulatedVersion: "1.34" is refused, since 1.34.3 can emulate 1.31 to 1.33/],
    [emulating("1.30", "1.31.4"), /can emulate no older minor/],
    [emulating(1.3), /emulatedVersion: /],
    [
      { version: "1.34.3", kubeScheduler: { extraArgs: { "emulated-version": "1.33" } } },
      /set the shoot's emulatedVersion/,
    ],
    [{ ...emulating("1.33"), kubeAPIServer: { featureGates: { EnvFiles: true } } }, /EnvFiles: .*came in 1.34/],
    [{ version: "1.34.3", upgrade: { accept: ["pdb/*"] } }, /is not the name of a finding/],
  ] as any)
    it(`is refused as ${JSON.stringify(shoot)}`, () => assert.rejects(render(shoot), refusal));
});

describe("readiness for a minor", () => {
  const none = {
    nodes: [],
    machines: [],
    pods: [],
    budgets: [],
    webhooks: [],
    endpointSlices: [],
    releases: [],
    cgroups: [],
    metrics: "",
  };
  const namespaces = ["shop", "kube-system"].map((name) => ({ metadata: { name, labels: { name } } }));
  const found = (inside, version = "1.35.0") =>
    blocking(findingsFor({ ...none, namespaces, ...inside }, version), []).map(({ name }) => name);
  const pod = {
    metadata: { namespace: "shop", name: "db-0", uid: "u", labels: { app: "db" } },
    status: { phase: "Running" },
  };
  const budget = (name, status) => ({
    metadata: { namespace: "shop", name },
    spec: { selector: { matchLabels: { app: "db" } } },
    status,
  });

  it("refuses a budget that can never allow a drain, and not one that is short for now", () => {
    const [never, short] = [3, 2].map((desiredHealthy) => ({ expectedPods: 3, desiredHealthy, disruptionsAllowed: 0 }));
    assert.deepEqual(
      [never, short].map((status) => found({ budgets: [budget("a", status)] })),
      [["pdb/shop/a"], []],
    );
    assert.deepEqual(found({ pods: [pod], budgets: [budget("a", short), budget("b", short)] }), ["pdb/shop/b"]);
  });

  it("refuses a webhook that fails closed and is down, or judges its own pod", () => {
    const rules = [{ operations: ["*"], apiGroups: [""], resources: ["pods"] }];
    const hook = (more = {}) => [
      {
        metadata: { name: "guard" },
        webhooks: [{ name: "a", rules, clientConfig: { service: { namespace: "shop", name: "db" } }, ...more }],
      },
    ];
    const slice = (uid) => [
      {
        metadata: { namespace: "shop", labels: { "kubernetes.io/service-name": "db" } },
        endpoints: [{ targetRef: { uid } }],
      },
    ];
    const exempt = { namespaceSelector: { matchExpressions: [{ key: "name", operator: "NotIn", values: ["shop"] }] } };
    const cases = [
      [hook(), []],
      [hook(), slice("u")],
      [hook(), slice("other")],
      [hook(exempt), slice("u")],
      [hook({ failurePolicy: "Ignore" }), []],
    ];
    assert.deepEqual(
      cases.map(([webhooks, endpointSlices]) => found({ pods: [pod], webhooks, endpointSlices }).length),
      [1, 1, 0, 0, 0],
    );
  });

  it("refuses to leave a kube-proxy more than three minors behind", () => {
    const metadata = { namespace: "kube-system", labels: { "k8s-app": "kube-proxy" } };
    const on = (tag) => found({ pods: [{ metadata, spec: { containers: [{ image: `kube-proxy:${tag}` }] } }] });
    assert.deepEqual(["v1.31.9", "v1.32.0", "latest"].map(on), [["addon/kube-proxy"], [], []]);
  });

  it("refuses an API that a client uses, a chart and a node only for the minor that they break on", () => {
    const inside = {
      metrics:
        'apiserver_requested_deprecated_apis{group="storage.k8s.io",removed_release="1.37",resource="volumeattributesclasses",subresource="",version="v1beta1"} 1\n',
      releases: [{ namespace: "shop", name: "cart", chart: { metadata: { kubeVersion: ">= 1.30.0-0, < 1.37.0-0" } } }],
      nodes: [{ metadata: { name: "a" }, status: { nodeInfo: { containerRuntimeVersion: "containerd://1.7.24" } } }],
      cgroups: [{ node: "a", version: 1 }],
    };
    assert.deepEqual(found(inside, "1.34.3"), []);
    assert.deepEqual(found(inside, "1.36.0"), ["node/a/cgroup"]);
    assert.deepEqual(found(inside, "1.38.0"), [
      "node/a/cgroup",
      "node/a/runtime",
      "api/volumeattributesclasses.v1beta1.storage.k8s.io",
      "helm/shop/cart",
    ]);
  });
});

describe("an upgrade that has served and not finished", () => {
  it("still counts after a rollback that was refused", () => {
    const metadata = { name: "kube-apiserver", labels: { [VERSION_LABEL]: "1.34.3" } };
    const deployments = [{ metadata, spec: { template: { metadata } } }];
    const { intent, observed } = factsOf(
      { version: "1.33.4" },
      { before: { version: "1.33.4" }, observed: { deployments } },
    );
    assert.equal(stepOf(intent, pastRunsOf(intent, observed), observed).minor, "back");
  });
});

describe("a change of minor on a seed that has lost something", () => {
  const before = { version: "1.33.4" };

  it("is still a step without the seed's record, also after a rehearsal that failed", () => {
    const metadata = { name: "kube-apiserver", labels: { ...SELECTORS.apiServer, [VERSION_LABEL]: "1.33.4" } };
    const spec = { containers: [{ image: "kube-apiserver:v1.33.4" }] };
    const deployments = [{ metadata, spec: { template: { metadata, spec } } }];
    const step = (tried, ready) => {
      const pods = [{ metadata, spec, status: { containerStatuses: [{ ready }] } }];
      const given = { before: { version: tried }, observed: { deployments, pods }, record: { finished: undefined } };
      const { intent, recorded, observed } = factsOf({}, given);
      return stepOf(intent, pastRunsOf(recorded.intent, observed), observed).minor;
    };
    assert.deepEqual([step("1.33.4", true), step("1.34.3", true), step("1.33.4", false)], ["up", "up", undefined]);
  });

  it("is refused without an API server, unless no rehearsal is wanted", () => {
    const refusal = (config, observed = {}) => objectionsToUncheckedStep(factsOf(config, { before, observed }))[0];
    for (const observed of [{}, { ...LOST, uid: undefined }])
      assert.match(refusal({}, observed).message, /first bring the shoot back with "1.33.4"/);
    assert.ok(refusal({ version: "1.32.3", upgrade: { rehearse: false } }));
    assert.deepEqual(
      [refusal({ version: "1.33.9" }), refusal({ upgrade: { rehearse: false } })],
      [undefined, undefined],
    );
  });
});
