import assert from "node:assert/strict";
import { runCronJob } from "../support/bucket";
import { etcdOf, MEMBERS } from "../support/etcd-members";
import { eventually, TestStack } from "../support/stack";
import { startWriter } from "../support/writer";

describe("etcd with three members", () => {
  let stack, etcd, writer, ids;
  const configure = (shoot) => stack.configure({ shoots: { web: { workerless: true, ...shoot } } });
  const writesGoOn = () => {
    const { length } = writer.counts.acknowledged;
    return eventually(() => writer.counts.acknowledged.length > length + 2, 120);
  };
  const restarts = async (member) =>
    Number(await etcd.kubectl("get", "pod", member, "-o", "jsonpath={.status.containerStatuses[0].restartCount}"));
  const killAndWait = async (...members) => {
    const before = await Promise.all(members.map(restarts));
    await etcd.kill(...members);
    await eventually(async () =>
      (await Promise.all(members.map(restarts))).every((count, index) => count > before[index]),
    );
  };

  before(async () => {
    stack = await TestStack.create("members");
    etcd = etcdOf(stack.namespace("web"));
    await configure({}).up();
    writer = startWriter((await stack.shoot("web")).kubeconfig);
    await writesGoOn();
  });

  after(async () => {
    await writer?.stop();
    await stack?.remove();
  });

  it("grows from one member, and grows its volume in place", async () => {
    const folder = await etcd.folder("etcd-0");
    await configure({ highAvailability: "node", etcd: { storage: "12Gi" } }).up();
    ids = await etcd.whole();
    assert.equal(await etcd.folder("etcd-0"), folder);
    assert.equal(
      await etcd.kubectl("get", "pvc", "-o", "jsonpath={.items[*].status.capacity.storage}"),
      "12Gi 12Gi 12Gi",
    );
    await writesGoOn();
  });

  it("survives the death of one member, and then of all", async () => {
    await killAndWait("etcd-1");
    await writesGoOn();
    await killAndWait(...MEMBERS);
    assert.deepEqual(await etcd.whole(), ids);
    await writesGoOn();
  });

  it("takes back a member whose volume was lost, under a new id", async () => {
    await etcd.replaceVolume("etcd-0");
    const now = await etcd.whole();
    assert.deepEqual(
      MEMBERS.filter((member) => now[member] !== ids[member]),
      ["etcd-0"],
    );
    await writesGoOn();
  });

  it("defragments each member, with no backups configured", async () => {
    assert.equal(
      (await runCronJob(stack.namespace("web"), "etcd-defragment")).match(/Finished defragmenting/g)?.length,
      3,
    );
  });

  it("has lost no acknowledged write", async () => console.log(`      ${await writer.verify()}`));
});

describe("a full etcd", () => {
  let stack;
  const configure = (quota) => stack.configure({ shoots: { web: { workerless: true, etcd: { quota } } } });

  before(async () => (stack = await TestStack.create("quota")));
  after(() => stack?.remove());

  it("takes writes again after an `up` with a larger quota", async () => {
    await configure("8Mi").up();
    const shoot = await stack.shoot("web");
    const store = (name) =>
      shoot.attempt(
        ["create", "-f", "-"],
        JSON.stringify({
          apiVersion: "v1",
          kind: "ConfigMap",
          metadata: { name },
          data: { filler: "x".repeat(1_000_000) },
        }),
      );
    let number = 0;
    await eventually(async () => /database space exceeded/.test((await store(`filler-${number++}`)).output));
    await configure("64Mi").up();
    assert.equal((await store("one-more")).code, 0);
    assert.ok(await shoot.get("configmap", "filler-0"));
  });
});
