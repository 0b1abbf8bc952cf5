import assert from "node:assert/strict";
import { grantsOf } from "../../cli/access";
import { componentHealth } from "../../cli/health/components";
import { slowness } from "../../cli/health/slowness";
import { faultOnTheWay } from "../../cli/health/way";
import { markdownOf } from "../../cli/reconcile/markdown";
import { redactor } from "../../cli/test/report";
import { shownObjects } from "../../components/kubernetes/charts";
import { effectsOf, STASH } from "../../components/kubernetes/effects";
import { fakeApi } from "../support/fake-api";

const apiWith = (objects) => {
  const get = async (path) => objects[path.split("/").slice(-2).join("/")];
  return fakeApi({ get, list: async () => objects.pods ?? [], text: async () => "" });
};

describe("the causes that status names", () => {
  const deployment = (readyReplicas) => ({
    spec: { replicas: 1, selector: {} },
    status: { readyReplicas, updatedReplicas: 1 },
  });
  const balancer = (...ingress) => ({ spec: { type: "LoadBalancer" }, status: { loadBalancer: { ingress } } });
  const sound = {
    "services/kube-apiserver": balancer({ ip: "192.0.2.1" }),
    "deployments/kube-apiserver": deployment(1),
  };

  for (const [fault, objects, addresses] of [
    [/^DNS: api.example.com has no address/, {}, []],
    [/^DNS: the endpoint leads to 192.0.2.9, but .* has 192.0.2.1/, {}, ["192.0.2.9"]],
    [/^load balancer: .* has no address/, { "services/kube-apiserver": balancer() }],
    [/^API: no pod/, { "deployments/kube-apiserver": deployment(0) }],
    [/^undefined$/, {}],
  ] as any) {
    it(`include, on the way to the API: ${fault.source}`, async () => {
      const resolve = async (host) => (host.startsWith("api") ? (addresses ?? ["192.0.2.1"]) : [host]);
      const shoot: any = { namespace: "ns", intent: {} };
      assert.match(
        String(await faultOnTheWay(shoot, apiWith({ ...sound, ...objects }), "https://api.example.com", resolve)),
        fault,
      );
    });
  }

  it("are none for a rollout that is under way, until a pod crashes or takes long", async () => {
    const now = new Date("2026-12-01T12:00:00Z");
    const healthWith = async (seconds, restartCount = 0) => {
      const containerStatuses = [{ restartCount, state: { running: {} } }];
      const pods = [
        {
          metadata: { name: "a", creationTimestamp: new Date(+now - seconds * 1000).toISOString() },
          status: { containerStatuses },
        },
      ];
      const proxy = {
        spec: { selector: {} },
        status: { numberReady: 1, desiredNumberScheduled: 1, updatedNumberScheduled: 0 },
      };
      const workload: any = { cluster: "shoot", kind: "DaemonSet", namespace: "ns", name: "proxy" };
      return (await componentHealth(apiWith({ "daemonsets/proxy": proxy, pods }), workload, now)).healthy;
    };
    assert.deepEqual([await healthWith(5), await healthWith(5, 1), await healthWith(600)], [true, false, false]);
  });

  it("include a slow disk, memory near its limit and throttled clients", () => {
    const disk = (quick) =>
      `etcd_disk_wal_fsync_duration_seconds_bucket{le="0.032"} ${quick}\netcd_disk_wal_fsync_duration_seconds_count 1000\n`;
    const metrics =
      'process_resident_memory_bytes 9.5e+08\napiserver_flowcontrol_rejected_requests_total{flow_schema="service-accounts",reason="queue-full"} 7\n';
    assert.match(
      slowness({ metrics, memoryLimit: 1e9 }, { metrics: disk(800) }).join("\n"),
      /for 20 % of its writes.*\nkube-apiserver uses 95 %.*\n.*throttled 7 requests .* service-accounts/,
    );
    assert.deepEqual(slowness({ metrics: metrics.split("\n")[0] }, { metrics: disk(990) }), []);
  });
});

describe("a chart's objects", () => {
  const deployment = (replicas, annotations = {}) => ({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: "cart", annotations },
    spec: { replicas },
  });

  it("are shown without secrets, tests, or hooks that do not run", () => {
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "a" }, data: { password: "canary" } };
    const documents = [null, { kind: "List", items: [secret] }, deployment(1, { "helm.sh/hook": "pre-install" })];
    const shown = shownObjects(documents, { namespace: "shop", hooks: false });
    assert.deepEqual(shown, {
      "secret/shop/a": { ...secret, metadata: { name: "a", namespace: "shop" }, data: { password: "<secret>" } },
    });
    assert.deepEqual(Object.keys(shownObjects(documents, { namespace: "shop", hooks: true })), [
      "secret/shop/a",
      "deployment.apps/shop/cart",
    ]);
  });

  it("have the effects of the real ones, except when they are new or outlive the chart", () => {
    const kinds = (before, after) =>
      effectsOf({
        type: STASH,
        name: "web/charts/shop/deployment.apps/shop/cart",
        before: before && { input: before },
        after: after && { input: after },
      }).map(({ kind }) => kind);
    const kept = deployment(2, { "helm.sh/resource-policy": "keep" });
    assert.deepEqual(
      [
        kinds(deployment(2), deployment(0)),
        kinds(deployment(2), undefined),
        kinds(kept, undefined),
        kinds(undefined, deployment(2)),
      ],
      [["stops"], ["deletes"], [], []],
    );
  });
});

describe("what leaves a user's machine", () => {
  it("has no credential in a bug report", () => {
    const text = `a canary-secret, ${btoa("canary-secret")}, Bearer abcdefghij, abcdef.0123456789abcdef, https://me:pass@host, "password": "0123456789abc"`;
    assert.equal(
      redactor(["canary-secret"])(text),
      'a <hidden>, <hidden>, Bearer <hidden>, <hidden>, https://me:<hidden>@host, "password": "<hidden>"',
    );
  });

  it("has no markup of a user's in a pull request", () => {
    const text = markdownOf("prod", {
      result: "would change",
      summary: ["shoots.web: this run\n- deletes <b>_x_"],
      notes: [],
      changed: [],
      exitStatus: 1,
    });
    assert.equal(text, "### prod: would change\n\n**shoots.web: this run**\n\n- deletes \\<b\\>\\_x\\_");
  });
});

describe("seedbed access", () => {
  it("marks an administrator that the stack lacks, also in a binding that it has", () => {
    const roleRef = { name: "cluster-admin" };
    const binding = (name, names, labels = {}): any => ({
      metadata: { name, labels },
      roleRef,
      subjects: names.map((one) => ({ kind: "Group", name: one })),
    });
    const live = [
      binding("cluster-admin", ["system:masters", "sneaky"], { "kubernetes.io/bootstrapping": "rbac-defaults" }),
      binding("ours", ["platform", "added"]),
    ];
    const grants = grantsOf(
      live,
      [{ metadata: roleRef, rules: [{ verbs: ["*"], resources: ["*"] }] }],
      [binding("ours", ["platform"])],
    );
    assert.deepEqual(
      grants.map(({ name, notInConfig }) => [name, notInConfig]),
      [
        ["sneaky", true],
        ["platform", false],
        ["added", true],
      ],
    );
  });
});
