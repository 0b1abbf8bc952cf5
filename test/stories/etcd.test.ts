import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { paths, seedNode } from "../../sandbox/layout";
import { seed as node } from "../../sandbox/machine/machine";
import { backUp, runCronJob, startBucket } from "../support/bucket";
import { eventually, sandbox, seed, succeeds, TestStack } from "../support/stack";
import { startWriter } from "../support/writer";

const MEMBERS = ["etcd-0", "etcd-1", "etcd-2"];

function etcdOf(namespace) {
  const kubectl = (...args) => seed.text("-n", namespace, ...args);
  const ask = async (member, ...args) =>
    JSON.parse(
      await kubectl(
        "exec",
        member,
        "-c",
        "etcd",
        "--",
        "/usr/local/bin/etcdctl",
        "--endpoints=https://localhost:2379",
        ...args,
        "-w",
        "json",
      ),
    );
  return {
    kubectl,
    ask,
    /** Waits until each of three pods is ready and sees the same three voters. Returns their ids by name. */
    whole: () =>
      eventually(async () => {
        const { items } = await seed.get("-n", namespace, "pods", ...MEMBERS);
        assert.ok(
          items.every(({ metadata, status }) => !metadata.deletionTimestamp && status.containerStatuses[0].ready),
        );
        const views = await Promise.all(MEMBERS.map(async (member) => (await ask(member, "member", "list")).members));
        const voters = views.map((view) =>
          Object.fromEntries(view.filter(({ isLearner }) => !isLearner).map(({ name, ID }) => [name, ID])),
        );
        assert.deepEqual(Object.keys(voters[0]).sort(), MEMBERS);
        assert.deepEqual(voters.slice(1), [voters[0], voters[0]]);
        return voters[0];
      }, 180),
    async kill(...members) {
      for (const member of members) {
        const [{ containerID }] = (await seed.get("-n", namespace, "pod", member)).status.containerStatuses;
        await node.run([
          "ctr",
          "--namespace=k8s.io",
          "tasks",
          "kill",
          "--signal=SIGKILL",
          containerID.replace("containerd://", ""),
        ]);
      }
    },
    async replaceVolume(member) {
      await kubectl("delete", "pvc", `data-${member}`, "--wait=false");
      await kubectl("delete", "pod", member);
    },
    folder: async (member) =>
      join(paths.volumes, (await seed.get("-n", namespace, "pvc", `data-${member}`)).spec.volumeName),
  };
}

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

describe("a restore on three members", () => {
  let bucket, stack, namespace, etcd, shoot, snapshot;
  const configure = (restore?) =>
    stack.configure({
      shoots: {
        web: {
          workerless: true,
          highAvailability: "node",
          etcd: { backup: { schedule: "0 0 29 2 *", s3: bucket.s3 }, restore },
        },
      },
      credentials: { web: bucket.credentials },
    });
  /** What each member holds itself. */
  const configMaps = () =>
    Promise.all(
      MEMBERS.map(async (member) => {
        const { kvs } = await etcd.ask(
          member,
          "get",
          "/registry/configmaps/default/x-",
          "--prefix",
          "--keys-only",
          "--consistency=s",
        );
        return kvs.map(({ key }) => Buffer.from(key, "base64").toString().split("/x-")[1]).join();
      }),
    );

  before(async () => {
    [bucket, stack] = await Promise.all([
      startBucket(seedNode.address),
      TestStack.create("restore"),
      sandbox("images", "rclone"),
    ]);
    namespace = stack.namespace("web");
    etcd = etcdOf(namespace);
    await configure().up();
    shoot = await stack.shoot("web");
    await shoot.text("create", "configmap", "x-before");
    snapshot = await backUp(namespace);
    await shoot.text("create", "configmap", "x-lost");
  });

  after(async () => {
    await bucket?.stop();
    await stack?.remove();
  });

  it("is finished by the next run after a kill between two members, even with its config removed", async () => {
    const running = configure({ snapshot, id: "incident" }).start("up");
    running.stdout.resume();
    running.stderr.resume();
    const exited = once(running, "exit");
    const first = await etcd.folder("etcd-0");
    await eventually(() => existsSync(join(first, "replaced-incident")), 240).finally(() =>
      process.kill(-running.pid, "SIGKILL"),
    );
    await exited;
    assert.equal(existsSync(join(await etcd.folder("etcd-2"), "replaced-incident")), false);
    await succeeds(stack.attempt("cancel", "--yes"));
    await succeeds(stack.attempt("refresh", "--clear-pending-creates"));
    await configure().up();
    await etcd.whole();
    assert.deepEqual(await configMaps(), ["before", "before", "before"]);
    for (const member of MEMBERS)
      assert.ok(existsSync(join(await etcd.folder(member), "replaced-incident/member/snap/db")));
  });

  it("does not run again for the same id, though the restored member is wiped", async () => {
    await shoot.text("create", "configmap", "x-since");
    await etcd.replaceVolume("etcd-0");
    await configure({ snapshot, id: "incident" }).up();
    await etcd.whole();
    assert.deepEqual(await configMaps(), Array(3).fill("before,since"));
  });

  it("lets the replaced data be deleted as the docs say", async () => {
    const image = (await sandbox("images", "busybox")).stdout.trim();
    await etcd.kubectl(
      "debug",
      "etcd-1",
      "--target=etcd",
      "--profile=restricted",
      `--image=${image}`,
      "--",
      "rm",
      "-r",
      "/proc/1/root/var/lib/etcd/replaced-incident",
    );
    const folder = await etcd.folder("etcd-1");
    await eventually(() => !existsSync(join(folder, "replaced-incident")), 30);
  });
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
