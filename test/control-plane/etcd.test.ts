import assert from "node:assert/strict";
import { containerOf, flagsOf, named, one, podOf, renderShoot, secretData } from "../support/render";

const backup = { keep: 7, s3: { endpoint: "https://s3.example.com", bucket: "etcd", prefix: "eu" } };
const variablesOf = (...where: [any, string, string?]) =>
  Object.fromEntries(containerOf(...where).env.map(({ name, value }) => [name, value]));

describe("etcd", () => {
  let plain, full;

  before(async () => {
    plain = (await renderShoot({ workerless: true })).seed;
    const shoot = {
      workerless: true,
      highAvailability: "node",
      hibernated: true,
      rotation: { encryptionKey: { generation: 2, phase: "activate" } },
    };
    const etcd = {
      storage: "20Gi",
      quota: "8Gi",
      backup,
      restore: { snapshot: "2026-12-01T03-00-00Z", id: "incident" },
    };
    full = await renderShoot({ ...shoot, etcd }, {}, { s3AccessKeyID: "the-id", s3SecretAccessKey: "hunter2" });
  });

  it("starts a lone member with no script or init container", () => {
    assert.equal(podOf(plain, "etcd").spec.initContainers, undefined);
    assert.equal(containerOf(plain, "etcd").command[0], "/usr/local/bin/etcd");
    assert.equal(
      flagsOf(plain, "etcd")["initial-cluster"],
      "etcd-0=https://etcd-0.etcd-peer.shoot--prod--web.svc:2380",
    );
  });

  it("is defragmented without backups", () => {
    assert.deepEqual(
      named(plain, "CronJob").map(({ metadata, spec }) => [metadata.name, spec.suspend]),
      [["etcd-defragment", false]],
    );
  });

  it("gives three members a claim each, a disruption budget and the quota", () => {
    const claims = named(full.seed, "PersistentVolumeClaim").map(
      ({ metadata, spec }) => `${metadata.name} ${spec.resources.requests.storage}`,
    );
    assert.deepEqual(claims.sort(), ["data-etcd-0 20Gi", "data-etcd-1 20Gi", "data-etcd-2 20Gi"]);
    assert.equal(one(full.seed, "PodDisruptionBudget", "etcd").spec.maxUnavailable, 1);
    assert.equal(flagsOf(full.seed, "etcd")["quota-backend-bytes"], String(8 * 2 ** 30));
  });

  it("keeps its certificates when it grows to three", () => {
    assert.deepEqual(secretData(full.seed, "etcd"), secretData(plain, "etcd"));
  });

  it("suspends its jobs while the shoot sleeps", () => {
    for (const name of ["etcd-backup", "etcd-defragment"])
      assert.equal(one(full.seed, "CronJob", name).spec.suspend, true);
  });

  it("backs up to a folder of the shoot's own, and spares the snapshot that a restore names", () => {
    const { FOLDER, KEEP, PINNED } = variablesOf(full.seed, "etcd-backup");
    assert.deepEqual([FOLDER, KEEP, PINNED], [":s3:etcd/eu/shoot--prod--web", "7", "2026-12-01T03-00-00Z"]);
  });

  it("has fingerprints that snapshots already in buckets can be matched with", () => {
    assert.equal(
      variablesOf(full.seed, "etcd-backup", "snapshot").FINGERPRINTS,
      "key2:294192d79553d07b key1:68c54b5d2e7bee0a",
    );
  });

  it("keeps the bucket's keys in a Secret, and etcd's from the container that talks to the bucket", () => {
    assert.doesNotMatch(JSON.stringify(one(full.seed, "CronJob", "etcd-backup")), /the-id|hunter2/);
    assert.deepEqual(
      containerOf(full.seed, "etcd-backup").volumeMounts.map(({ name }) => name),
      ["work", "etcd-backup-bucket"],
    );
  });

  it("shows a restore in the preview", () => {
    assert.ok(full.resources.some(({ name }) => name === "web/etcd-restore/incident"));
  });
});
