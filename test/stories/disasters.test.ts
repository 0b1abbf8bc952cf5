import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { seedNode } from "../../sandbox/layout";
import { runCronJob, startBucket } from "../support/bucket";
import { backup, eventsOf, lostAtMost, NEVER, writesGoOn } from "../support/disasters";
import { etcdOf, MEMBERS } from "../support/etcd-members";
import { eventually, sandbox, seed, succeeds, TestStack } from "../support/stack";
import { startWriter } from "../support/writer";

const OUTAGE_MS = 600_000;

/** A workerless shoot with a client that writes, and with a bucket of its own if it has a `block` for backups. */
async function deploy(name, block, settings = {}) {
  const [stack, bucket] = await Promise.all([TestStack.create(name), block && startBucket(seedNode.address)]);
  const configure = ({ etcd = {}, ...changes } = {}) =>
    stack.configure({
      // The first stack owns the seed's system objects.
      seed: name === "patient" ? {} : { system: { enabled: false } },
      shoots: {
        web: {
          workerless: true,
          ...settings,
          ...changes,
          etcd: { backup: block && { schedule: NEVER, recipients: [], s3: bucket.s3, ...block }, ...etcd },
        },
      },
      credentials: block && { web: bucket.credentials },
    });
  await succeeds(configure().attempt("up"));
  const [shoot, namespace] = [await stack.shoot("web"), stack.namespace("web")];
  const writer = startWriter(shoot.kubeconfig);
  await writesGoOn(writer);
  const status = async () => (await stack.seedbed("status")).output;
  const remove = () => writer.stop().then(() => Promise.all([bucket?.stop(), stack.remove()]));
  return { stack, bucket, configure, shoot, namespace, writer, status, remove, etcd: etcdOf(namespace) };
}

/** The objects inside are no longer those that the state records, which the first run notices at its end. */
async function upAndRefresh(stack) {
  assert.match((await stack.attempt("up")).output, /its control plane works, .* run `pulumi up --refresh`/);
  await succeeds(stack.attempt("up", "--refresh"));
}

// The other stories fill the ten minutes.
describe("while one shoot's store is down for ten minutes", () => {
  let patient, outageBegan;

  before(async () => {
    await sandbox("images", "rclone", "node");
    patient = await deploy("patient", { continuous: true });
    await patient.bucket.halt();
    outageBegan = Date.now();
  });
  after(() => patient?.remove());

  describe("a shoot without backups", () => {
    let web, loss;
    before(async () => (web = await deploy("bare", undefined)));
    after(() => web?.remove());

    it("stays down when its volume is lost, and `status` and `up` name the ways out", async () => {
      await web.etcd.replaceVolume("etcd-0");
      const ways = /etcd-0 has lost its data and has no backups.*etcd\.restore.*etcd\.abandonLostData: (loss-\w+)/;
      await eventually(async () => assert.match(await eventsOf(web.namespace), ways));
      assert.match(await web.status(), ways);
      const { code, output } = await web.stack.attempt("up");
      assert.notEqual(code, 0);
      loss = ways.exec(output)[1];
      assert.deepEqual(readdirSync(await web.etcd.folder("etcd-0")), ["loss"]);
    });

    it("starts empty once that loss is named", async () => {
      await web.writer.stop();
      await upAndRefresh(web.configure({ etcd: { abandonLostData: loss, quota: "8Mi" } }));
      assert.deepEqual((await eventually(() => web.writer.survey())).kept, []);
      await web.shoot.get("clusterrole", "cluster-admin");
    });

    it("is not healthy while a Secret that a pod mounts is missing, or at its quota", async () => {
      await web.etcd.kubectl("delete", "secret", "kube-controller-manager");
      const filler = (number) => ({
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: { name: `filler-${number}` },
        data: { a: "x".repeat(1e6) },
      });
      let number = 0;
      await eventually(async () =>
        /database space exceeded/.test(
          (await web.shoot.attempt(["create", "-f", "-"], JSON.stringify(filler(number++)))).output,
        ),
      );
      assert.match(
        await web.status(),
        /^web: unhealthy[^]*the seed lacks Secret kube-controller-manager[^]*reached its quota/,
      );
    });
  });

  describe("a shoot with backups", () => {
    let web,
      old,
      kept = {};
    const up = async (changes) =>
      (await succeeds(web.configure((kept = { ...kept, ...changes })).attempt("up"))).output;
    before(async () => (web = await deploy("rotated", { keep: { last: 1, daily: 2 } })));
    after(() => web?.remove());

    it("restores a volume that is emptied under its running pod", async () => {
      old = await backup(web.stack, "now");
      rmSync(join(await web.etcd.folder("etcd-0"), "data"), { recursive: true });
      await web.etcd.kill("etcd-0");
      await eventually(
        async () => assert.match(await web.status(), new RegExp(`restored itself from snapshot ${old.name}`)),
        120,
      );
      const { kept: times } = await web.writer.survey();
      assert.ok(times.some((time) => time < Date.parse(old.time)));
    });

    it("keeps what its tiers cover, and leaves the history before the loss alone", async () => {
      await runCronJob(web.namespace, "etcd-backup");
      const newest = await backup(web.stack, "now");
      assert.deepEqual((await backup(web.stack, "list")).snapshots, [old, newest]);
    });

    it("rotates its encryption key, with a snapshot once the new one is active", async () => {
      await web.writer.stop();
      for (const phase of ["prepare", "activate", "complete"]) {
        const output = await up({ rotation: { encryptionKey: { generation: 2, phase } } });
        assert.equal(/takes a snapshot/.test(output), phase === "activate");
      }
    });

    it("restores a snapshot from before that, through a Ctrl-C in each step", async () => {
      await web.shoot.text("create", "configmap", "later");
      const hasJob = (name) => () => seed.get("-n", web.namespace, "job", name);
      const replicas = async (kind, name) => (await seed.get("-n", web.namespace, kind, name)).spec.replicas;
      const steps = [
        hasJob("etcd-verify-restore"),
        async () => (await replicas("deployment", "kube-apiserver")) === 0,
        hasJob("etcd-restore-unpack"),
        hasJob("etcd-restore-etcd-0"),
        async () => (await replicas("statefulset", "etcd")) === 1,
      ];
      const restore = { etcd: { restore: { snapshot: old.name, id: "back" } } };
      for (const reached of steps) await web.configure({ ...kept, ...restore }).interrupt(reached, "SIGINT");
      await upAndRefresh(web.configure((kept = { ...kept, ...restore })));
      assert.equal(await web.shoot.text("get", "configmap", "later", "--ignore-not-found"), "");
      assert.ok((await web.writer.survey()).kept.length > 0, "no Secret can be read");
    });

    it("takes a snapshot as it falls asleep, and lists it asleep", async () => {
      const [, name] = /before etcd stops[^]*?saved (\S+)/.exec(await up({ hibernated: true }));
      assert.equal((await backup(web.stack, "list")).snapshots.at(-1).name, name);
    });
  });

  describe("and afterwards, that shoot", () => {
    it("has said that its log is behind, and catches up with no gap", async () => {
      await sleep(outageBegan + OUTAGE_MS - Date.now());
      assert.match(await patient.status(), /etcd-log +0\/1 ready, FAILING[^]*connection refused/);
      await patient.bucket.resume();
      await eventually(async () => assert.match(await patient.status(), /^web: healthy/));
      const { ok, time } = await backup(patient.stack, "verify");
      assert.ok(ok && Date.parse(time) > Date.now() - 60_000);
      assert.equal((await backup(patient.stack, "list")).snapshots.length, 1);
    });

    it("restores itself when it has grown to three members, and all their volumes are lost", async () => {
      await succeeds(patient.configure({ highAvailability: "node" }).attempt("up"));
      await patient.etcd.whole();
      await patient.etcd.kubectl("delete", "pvc", "--all", "--wait=false");
      await patient.etcd.kubectl("delete", "pods", ...MEMBERS);
      await patient.etcd.whole();
      await writesGoOn(patient.writer);
      assert.match(await patient.status(), /data was lost: etcd was found without its data/);
      console.log(`      ${await lostAtMost(patient.writer, 30)}`);
    });
  });
});
