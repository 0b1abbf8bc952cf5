import assert from "node:assert/strict";
import { isPutBack, keptDisks, reclaimPatches, terminatingClaims } from "../../components/control-plane/etcd/disks";

const POLICY = "seedbed.io/reclaim-policy";
const claim = (number = 0, metadata = {}) => ({
  metadata: { name: `data-etcd-${number}`, ...metadata },
  spec: { volumeName: `pv-${number}` },
});
const disk = ({ name = "pv-0", policy = "Delete", before = undefined, phase = "Bound", made = "2026-01-01" } = {}) => ({
  metadata: { name, creationTimestamp: made, annotations: before && { [POLICY]: before } },
  spec: { persistentVolumeReclaimPolicy: policy, claimRef: { name: "data-etcd-0" } },
  status: { phase },
});
const kept = (changes = {}) => disk({ policy: "Retain", before: "Delete", ...changes });
const volumes = (claims, disks): any => ({ namespace: "home", claims, disks });
const deleted = { deletionTimestamp: "2026-02-01" };

describe("etcd's disks", () => {
  const setting = (before, policy) => [
    ["pv-0", { metadata: { annotations: { [POLICY]: before } }, spec: { persistentVolumeReclaimPolicy: policy } }],
  ];
  for (const [title, isProtected, given, expected] of [
    ["are kept under protection", true, disk(), setting("Delete", "Retain")],
    ["are patched once", true, kept(), []],
    ["are kept again after a change by hand", true, disk({ before: "Retain" }), setting("Retain", "Retain")],
    ["get their policy back", false, kept(), setting(null, "Delete")],
    ["stay retained if their class says so", false, kept({ before: "Retain" }), setting(null, "Retain")],
    ["are left alone if they never were protected", false, disk({ policy: "Retain" }), []],
    ["are not deleted with the protection once their PVC is gone", false, kept({ name: "old", phase: "Released" }), []],
  ] as const) {
    it(title, () => assert.deepEqual(reclaimPatches(volumes([claim()], [given]), isProtected), expected));
  }

  it("are retained before anything stops, in the commands that save a Terminating PVC", () => {
    assert.deepEqual(terminatingClaims(volumes([claim()], [disk()])), []);
    assert.match(
      terminatingClaims(volumes([claim(0, deleted)], [disk()])).join(),
      /^PVC data-etcd-0 is Terminating.*\n.*patch pv pv-0 .*"Retain".*\n.*kube-apiserver --replicas 0.*\n.*etcd --replicas 0.*\n.*delete pvc data-etcd-0.*\n.*"uid":null.*\n.*up --refresh$/,
    );
  });

  it("may be replaced only while the other two members keep theirs", () => {
    const advice = (...claims) => /delete its pod/.test(terminatingClaims(volumes(claims, [])).join());
    assert.deepEqual(
      [advice(claim(0, deleted), claim(1), claim(2)), advice(claim(0, deleted), claim(1, deleted), claim(2))],
      [true, false],
    );
  });

  it("are all named once their PVC is gone, and the newest is the one to put back", () => {
    const released = [
      kept({ name: "new", phase: "Released", made: "2026-03-01" }),
      kept({ name: "old", phase: "Released" }),
    ];
    const [text] = keptDisks(volumes([], released));
    assert.match(text, /was kept: old \(of data-etcd-0, made on 2026-01-01\), new /);
    assert.deepEqual(text.match(/pv \w+(?=.*claimRef)/g), ["pv new"]);
    assert.deepEqual(keptDisks(volumes([], [kept(), disk({ policy: "Retain", phase: "Released" })])), []);
  });

  it("count as put back only once a kept one is reserved", () => {
    const all = [kept({ phase: "Released" }), disk(), kept({ phase: "Available" })];
    assert.deepEqual(
      all.map((one) => isPutBack(volumes([], [one]))),
      [false, false, true],
    );
  });
});
