import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { seedNode } from "../../sandbox/layout";
import { startBucket } from "../support/bucket";
import { eventsOf, NEVER } from "../support/disasters";
import { etcdOf } from "../support/etcd-members";
import { eventually, run, sandbox, seed, succeeds, TestStack } from "../support/stack";

/** The kubectl commands that a message gives, up to its `pulumi up`. */
async function follow(output) {
  const [, commands] = /^((?: +kubectl .*\n)+) +pulumi up --refresh/m.exec(output) ?? assert.fail(output);
  await succeeds(run("bash", ["-ec", commands], { env: { ...process.env, KUBECONFIG: seed.kubeconfig } }));
}

/** One workerless shoot in a stack of its own, so that the two stories can run at once with `--grep`. */
function story(name, hasBackups) {
  const self = {
    ...{ stack: undefined, bucket: undefined, shoot: undefined, etcd: undefined, namespace: "" },
    configure(changes = {}) {
      const backup = self.bucket && { schedule: NEVER, continuous: true, recipients: [], s3: self.bucket.s3 };
      return self.stack.configure({
        shoots: { web: { workerless: true, etcd: { backup }, ...changes } },
        credentials: self.bucket && { web: self.bucket.credentials },
      });
    },
    names: async () =>
      (await self.shoot.get("configmaps", "--request-timeout=3s")).items.map(({ metadata }) => metadata.name),
    report: () =>
      eventually(
        async () =>
          (await self.shoot.get("-n", "kube-system", "configmap", "seedbed-data-loss", "--request-timeout=3s")).data
            .message,
        120,
      ),
    /** Puts back a copy of the volume from before the ConfigMap `later`, while the API server runs on. */
    async rollBack() {
      const [folder, copy] = [await self.etcd.folder("etcd-0"), join(self.stack.folder, "volume")];
      const scale = (replicas) => self.etcd.kubectl("scale", "statefulset", "etcd", `--replicas=${replicas}`);
      await succeeds(run("cp", ["-a", join(folder, "data"), copy]));
      await self.shoot.text("create", "configmap", "later");
      await sleep(3000);
      await scale(0);
      await self.etcd.kubectl("wait", "--for=delete", "pod/etcd-0", "--timeout=60s");
      rmSync(join(folder, "data"), { recursive: true });
      await succeeds(run("cp", ["-a", copy, join(folder, "data")]));
      await scale(1);
    },
    async deleteEverything() {
      await self.etcd.kubectl("delete", "all,cm,pvc", "--all", "--grace-period=1", "--wait=false");
      await eventually(async () => {
        await self.etcd.kubectl("delete", "pods,pvc", "--all", "--grace-period=1", "--timeout=5s");
        return (await seed.get("-n", self.namespace, "pods,pvc")).items.length === 0;
      });
    },
  };
  before(async () => {
    self.stack = await TestStack.create(name);
    if (hasBackups)
      [self.bucket] = await Promise.all([startBucket(seedNode.address), sandbox("images", "rclone", "node")]);
    self.namespace = self.stack.namespace("web");
    self.etcd = etcdOf(self.namespace);
    await self.configure({ deletionProtection: !hasBackups }).up();
    self.shoot = await self.stack.shoot("web");
    await self.shoot.text("create", "configmap", "early");
    // The controller manager makes it some seconds later, and the copy of the volume must hold it.
    await eventually(() => self.shoot.get("configmap", "kube-root-ca.crt"));
  });
  after(async () => {
    await self.bucket?.stop();
    await self.stack?.attempt("state", "unprotect", "--all", "--yes");
    await self.stack?.remove();
  });
  return self;
}

describe("etcd's volume, protected and without backups", () => {
  const web = story("bare", false);
  const refusal = async (...args) => {
    const { code, output } = await web.stack.attempt("up", ...args);
    assert.notEqual(code, 0, output);
    return output;
  };
  let folder;

  it("comes back old: clients list afresh, and the loss is reported", async () => {
    await web.rollBack();
    assert.match(await web.report(), /found with old data .* no backup could give it newer/);
    await eventually(async () => assert.deepEqual(await web.names(), ["early", "kube-root-ca.crt"]), 20);
  });

  it("is Terminating: a run is refused, with commands that save it", async () => {
    folder = await web.etcd.folder("etcd-0");
    await web.etcd.kubectl("delete", "pvc", "data-etcd-0", "--wait=false");
    const output = await refusal();
    assert.match(output, /shoots\.web\.etcd: PVC data-etcd-0 is Terminating/);
    await follow(output);
    await web.stack.up("--refresh");
    assert.equal(await web.etcd.folder("etcd-0"), folder);
    assert.ok((await eventually(web.names)).includes("early"));
  });

  it("outlives `kubectl delete all,cm,pvc`, after which etcd stays down and the run names the disk", async () => {
    await web.deleteEverything();
    const output = await refusal("--refresh");
    assert.match(output, /etcd-0 has lost its data and has no backups[^]*PersistentVolume was kept/);
    assert.ok(existsSync(join(folder, "data/member/snap/db")));
    assert.equal(existsSync(join(await web.etcd.folder("etcd-0"), "data")), false);
  });

  it("outlives the namespace, and is put back as the refusal says", async () => {
    await seed.text("delete", "namespace", web.namespace);
    const output = await refusal("--refresh");
    assert.match(output, /namespace and its volumes were lost/);
    await follow(output);
    await web.stack.up("--refresh");
    web.shoot = await web.stack.shoot("web");
    assert.ok((await web.names()).includes("early"));
  });

  it("is defragmented as the shoot falls asleep, and goes with it once protection is lifted", async () => {
    const { output } = await web.configure({ hibernated: true }).up();
    assert.match(output, /defragments etcd before it stops/);
    assert.ok(Number((await seed.get("-n", web.namespace, "configmap", "etcd-founded")).data.revision) > 0);
    await seed.text("delete", "namespace", web.namespace);
    await eventually(() => !existsSync(folder));
  });

  it("is destroyed after that, though the state still has the objects that were inside the shoot", async () => {
    await succeeds(web.stack.attempt("destroy", "--refresh"));
    assert.equal(
      JSON.parse((await succeeds(web.stack.attempt("stack", "export"))).stdout).deployment.resources,
      undefined,
    );
  });
});

describe("etcd's volume, with backups", () => {
  const web = story("backed", true);

  it("is founded in a way that leaves no drift", () =>
    succeeds(web.stack.attempt("preview", "--refresh", "--expect-no-changes")));

  it("comes back old: the member restores the newer data", async () => {
    await web.rollBack();
    assert.match(await web.report(), /found with old data at \S+, and restored itself from snapshot/);
    assert.ok((await web.names()).includes("later"));
  });

  it("is restored by `seedbed reconcile` after `kubectl delete all,cm,pvc`", async () => {
    await web.deleteEverything();
    const { output } = await web.stack.seedbed("reconcile");
    assert.match(await eventsOf(web.namespace), /found without its data at \S+, and restored itself/, output);
    web.shoot = await web.stack.shoot("web");
    assert.deepEqual(await eventually(web.names), ["early", "kube-root-ca.crt", "later"]);
  });
});
