import assert from "node:assert/strict";
import { actionsBetween, essenceOf, masker, seen } from "../../agent/copy/comparison";
import { foldersOf, keyOf, placeOf } from "../../agent/copy/etcd-keys";
import { UNFINISHED } from "../../agent/copy/order";
import { targetFor } from "../../agent/copy/spans";
import { parseMoment, parseObject } from "../../cli/naming";
import { plan } from "../../cli/undelete/plan";
import { identify } from "../../cli/undelete/selection";

const servedOf = (apiVersion, kind) => ({
  apiVersion,
  kind,
  group: apiVersion.split("/").at(-2) ?? "",
  plural: `${kind.toLowerCase()}s`,
  namespaced: true,
});
function old(apiVersion, kind, name, { metadata = {}, ...rest }: any = {}) {
  const object = {
    apiVersion,
    kind,
    metadata: { name, namespace: "shop", uid: `${kind}-${name}`, ...metadata },
    ...rest,
  };
  return { served: servedOf(apiVersion, kind), object };
}
function planOf(objects, { live = [], ...more }: any = {}) {
  const kinds = objects.map(({ served }) => served);
  const known = { oldVolumes: new Map(), unreadable: [], liveVolumes: [], liveServices: [], liveKinds: kinds, kinds };
  return plan({ ...known, objects, live: new Map(live.map((object) => [identify(object), object])), ...more }) as any[];
}

describe("the plan of an undelete", () => {
  it("creates a custom object after what it owns, and workloads after their PVCs", () => {
    const ownerReferences = [{ apiVersion: "example.com/v1", kind: "Database", name: "a", uid: "Database-a" }];
    const objects = [
      old("v1", "ResourceQuota", "a"),
      old("example.com/v1", "Database", "a"),
      old("example.com/v1", "Replica", "a", { metadata: { ownerReferences } }),
      old("apps/v1", "StatefulSet", "a"),
      old("v1", "Secret", "a", { metadata: { ownerReferences } }),
    ];
    assert.deepEqual(
      planOf(objects).map(({ object }) => object.kind),
      ["Secret", "StatefulSet", "Replica", "Database", "ResourceQuota"],
    );
  });

  it("never overwrites, and knows what an interrupted call has made", () => {
    const objects = ["theirs", "ours", "going", "gone"].map((name) => old("v1", "ConfigMap", name));
    const live = [{}, { annotations: { [UNFINISHED]: "ConfigMap-ours" } }, { deletionTimestamp: "now" }].map(
      (metadata, index) => ({
        ...objects[index].object,
        metadata: { ...objects[index].object.metadata, uid: "new", ...metadata },
      }),
    );
    assert.deepEqual(
      planOf(objects, { live }).map(({ fate }) => fate),
      ["leave", "finish", "blocked", "create"],
    );
  });

  it("keeps a Service's address and node ports only where they are free", () => {
    const spec = { clusterIP: "10.0.0.5", clusterIPs: ["10.0.0.5"], ports: [{ nodePort: 30001 }, { nodePort: 30002 }] };
    const liveServices = [{ spec: { clusterIPs: ["10.0.0.5"], ports: [{ nodePort: 30002 }] } }];
    const [{ body, notes }] = planOf([old("v1", "Service", "a", { spec })], { liveServices });
    assert.deepEqual(JSON.parse(JSON.stringify(body.spec)), { ports: [{ nodePort: 30001 }, {}] });
    assert.match(notes.join(), /30002 is taken.*10.0.0.5 is taken/);
  });

  it("brings a PVC back as lost unless its disk is retained and free", () => {
    const annotations = { "pv.kubernetes.io/bind-completed": "yes" };
    const claim = old("v1", "PersistentVolumeClaim", "data", {
      metadata: { annotations },
      spec: { volumeName: "disk" },
    });
    const volume = (policy, name = "data") => ({
      metadata: { name: "disk" },
      spec: { persistentVolumeReclaimPolicy: policy, claimRef: { namespace: "shop", name, uid: "old" } },
    });
    const fate = (before, ...liveVolumes) =>
      planOf([claim], { liveVolumes, oldVolumes: new Map([["disk", old("v1", "PersistentVolume", "disk", before)]]) })
        .map(({ object, isLost, releases, body }) =>
          [
            object.kind,
            isLost && "lost",
            releases && "released",
            body.metadata.annotations["pv.kubernetes.io/bind-completed"],
          ]
            .filter(Boolean)
            .join(" "),
        )
        .join();
    assert.equal(fate(volume("Retain"), volume("Retain")), "PersistentVolumeClaim released");
    assert.equal(fate(volume("Retain")), "PersistentVolume,PersistentVolumeClaim");
    for (const gone of [
      fate(volume("Delete")),
      fate(volume("Delete"), volume("Delete")),
      fate(volume("Retain"), volume("Retain", "other")),
    ])
      assert.equal(gone, "PersistentVolumeClaim lost yes");
  });
});

describe("a shoot's past", () => {
  const at = (time) => Date.parse(`2026-12-01T${time}Z`);

  it("is asked for by a time with its zone, or by an age", () => {
    const now = at("12:00:00");
    const moments = ["20m", "1d2h", "2026-12-01T12:30:00+01:00", "2026-12-01 11:00z"].map((text) =>
      parseMoment("at", text)(now),
    );
    assert.deepEqual(moments, [at("11:40:00"), now - 26 * 3_600_000, at("11:30:00"), at("11:00:00")]);
    assert.throws(() => parseMoment("at", "2026-12-01T11:00:00"), /--at: .* has no time zone/);
    assert.throws(() => parseMoment("at", "2026-02-30T11:00:00Z"), /is not a moment/);
    assert.throws(
      () => parseMoment("at", "2026-12-02T11:00:00Z")(now),
      /in the future; the nearest .* is 2026-12-01T12:00:00Z/,
    );
    assert.throws(() => parseObject("shop"), /is not KIND\/NAME/);
  });

  it("is refused outside the log with the nearest moments, and taken from a snapshot where there is none", () => {
    const span = (time, end = undefined) => ({
      snapshot: time,
      time: at(time),
      finished: at(time) + 1000,
      segments: end ? [{ time: at(end) }] : [],
    });
    const spans: any = [span("08:00:00"), span("09:00:00", "09:20:00"), span("10:00:00", "10:30:00")];
    assert.equal(targetFor(spans, at("09:10:00"), "running").target, "2026-12-01T09:10:00.000Z");
    assert.equal(targetFor(spans, at("08:00:00"), "running").target, "08:00:00");
    assert.match(targetFor(spans, at("08:30:00"), "off").notes.join(), /snapshots only/);
    assert.throws(() => targetFor(spans, at("09:40:00"), "running"), /in a gap of the log; .*09:20:00Z or .*10:00:00Z/);
    assert.throws(() => targetFor(spans, at("11:00:00"), "stopped"), /after the end of the log; .*10:30:00Z$/);
  });

  it("finds an object by its key in etcd", () => {
    for (const [apiVersion, plural, key] of [
      ["v1", "services", "/registry/services/specs/shop/a"],
      ["networking.k8s.io/v1", "ingresses", "/registry/ingress/shop/a"],
      ["gateway.networking.k8s.io/v1", "gateways", "/registry/gateway.networking.k8s.io/gateways/shop/a"],
    ]) {
      assert.ok(foldersOf({ ...servedOf(apiVersion, "Any"), plural }).includes(placeOf(key).folder));
      assert.equal(keyOf(placeOf(key)), key);
    }
  });

  it("counts no change of status, and a deletion when it is asked for", () => {
    const version = (more = {}) => seen(old("v1", "Pod", "a", more).object);
    const terminating = version({ metadata: { deletionTimestamp: "now" } });
    const pairs = [
      [version(), version({ status: {} })],
      [version(), version({ spec: {} })],
      [version(), terminating],
      [terminating, undefined],
      [version(), version({ metadata: { uid: "b" } })],
    ];
    assert.deepEqual(
      pairs.map(([a, b]) => actionsBetween(a, b).join()),
      ["", "changed", "deleted", "", "deleted,created"],
    );
  });

  it("hides a Secret's values, wherever a tool has copied them", () => {
    const mask = masker();
    const shown = ["canary-1", "canary-2", "canary-1"].map((value) => {
      const annotations = { "kubectl.kubernetes.io/last-applied-configuration": value, "example.com/original": value };
      return mask(
        essenceOf(old("v1", "Secret", "a", { metadata: { annotations }, data: { key: value } }).object),
      ) as any;
    });
    assert.doesNotMatch(JSON.stringify(shown), /canary/);
    assert.deepEqual(
      shown.map(({ data }) => data.key),
      [1, 2, 1].map((number) => `(hidden value ${number})`),
    );
  });
});

describe("an undelete beside a new PVC of the same name", () => {
  for (const [policy, fate, isLost] of [
    ["Retain", "blocked", false],
    ["Delete", "leave", true],
  ])
    it(`names the old disk, whose policy was ${policy}`, () => {
      const claim = (volumeName) => old("v1", "PersistentVolumeClaim", "data", { spec: { volumeName } });
      const volume = old("v1", "PersistentVolume", "first", { spec: { persistentVolumeReclaimPolicy: policy } });
      const [item] = planOf([claim("first")], {
        live: [claim("second").object],
        oldVolumes: new Map([["first", volume]]),
      });
      assert.deepEqual([item.fate, item.isLost, /volume first/.test(item.notes[0])], [fate, isLost, true]);
    });
});
