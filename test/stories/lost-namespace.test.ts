import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { paths, seedNode } from "../../sandbox/layout";
import { backUp, startBucket } from "../support/bucket";
import { writesGoOn } from "../support/disasters";
import { sandbox, seed, TestStack } from "../support/stack";
import { startWriter } from "../support/writer";

describe("restoring a named snapshot, in place and after the namespace is lost", () => {
  let bucket, stack, namespace, shoot, writer, snapshot, first;
  // A schedule that no test run meets, so that the only snapshots are those taken here.
  const configure = (restore?) =>
    stack.configure({
      shoots: {
        web: { workerless: true, etcd: { backup: { schedule: "0 0 29 2 *", recipients: [], s3: bucket.s3 }, restore } },
      },
      credentials: { web: bucket.credentials },
    });
  const pods = async () =>
    (await seed.get("-n", namespace, "pods", "-l", "app in (etcd, kubernetes)")).items.map(
      ({ metadata }) => metadata.uid,
    );
  const exists = async (name) => (await shoot.text("get", "configmap", name, "--ignore-not-found")) !== "";

  before(async () => {
    [bucket, stack] = await Promise.all([
      startBucket(seedNode.address),
      TestStack.create("backup"),
      sandbox("images", "rclone", "node"),
    ]);
    namespace = stack.namespace("web");
    await configure().up();
    shoot = await stack.shoot("web");
    await writesGoOn((writer = startWriter(shoot.kubeconfig)));
  });

  after(async () => {
    await writer?.stop();
    await bucket?.stop();
    await stack?.remove();
  });

  it("refuses a damaged snapshot without stopping anything", async () => {
    await writer.stop();
    const damaged = await backUp(namespace);
    await bucket.write(`${namespace}/${damaged}.db`, "not a database");
    const before = await pods();
    const { code, output } = await configure({ snapshot: damaged, id: "first" }).attempt("up");
    assert.notEqual(code, 0);
    assert.match(output, /shoots\.web\.etcd\.restore: snapshot \S+ is refused, and nothing was changed: it is damaged/);
    assert.deepEqual(await pods(), before);
  });

  it("restores another in place, and keeps the replaced data", async () => {
    first = { snapshot: await backUp(namespace), id: "first" };
    await shoot.text("create", "configmap", "later");
    await configure(first).up();
    await writer.verify();
    assert.equal(await exists("later"), false);
    const { volumeName } = (await seed.get("-n", namespace, "pvc", "data-etcd-0")).spec;
    assert.ok(existsSync(join(paths.volumes, volumeName, "replaced-first/member/snap/db")));
  });

  it("refuses a seed that has lost the namespace and its volumes, before it makes anything there", async () => {
    await shoot.text("create", "configmap", "after-the-first");
    snapshot = await backUp(namespace);
    await seed.text("delete", "namespace", namespace);
    assert.match((await configure().attempt("up", "--refresh")).output, /etcd\.restore: is not set, but .* were lost/);
    assert.equal(await seed.text("get", "namespace", namespace, "--ignore-not-found"), "");
  });

  it("does not repeat the earlier restore there", async () => {
    const { code, output } = await configure(first).attempt("up", "--refresh");
    assert.notEqual(code, 0);
    assert.match(output, /id first dates from before the shoot's volumes were lost/);
  });

  it("does not start empty there when the restore is taken out of the config", async () => {
    const { output } = await configure().attempt("up");
    assert.match(output, /shoots\.web\.etcd\.restore: is not set, but .* etcd\.abandonLostData: [-0-9a-f]{36}/);
    assert.deepEqual(await pods(), []);
  });

  it("restores there from the state and the bucket alone", async () => {
    await configure({ snapshot, id: "second" }).up("--refresh");
    shoot = await stack.shoot("web");
    writer.use(shoot.kubeconfig);
    console.log(`      ${await writer.verify()}`);
    assert.ok(await exists("after-the-first"));
  });
});
