import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { paths, seedNode } from "../../sandbox/layout";
import { backUp, startBucket } from "../support/bucket";
import { sandbox, seed, succeeds, TestStack } from "../support/stack";
import { startWriter } from "../support/writer";

describe("backup and restore, with a real S3 server", () => {
  let bucket, stack, namespace, shoot, writer, snapshot, first;
  // A schedule that no test run meets, so that the only snapshots are those taken here.
  const configure = (restore?) =>
    stack.configure({
      shoots: { web: { workerless: true, etcd: { backup: { schedule: "0 0 29 2 *", s3: bucket.s3 }, restore } } },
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
    writer = startWriter(shoot.kubeconfig);
  });

  after(async () => {
    await writer?.stop();
    await bucket?.stop();
    await stack?.remove();
  });

  it("stores a snapshot with a manifest that names its key", async () => {
    await backUp(namespace);
    await writer.stop();
    snapshot = await backUp(namespace);
    const [file, manifest] = (await bucket.list(namespace))
      .filter((name) => name.startsWith(snapshot))
      .sort((a, b) => a.length - b.length);
    assert.equal(file, `${snapshot}.db`);
    assert.match(await bucket.read(`${namespace}/${manifest}`), /^sha256 [0-9a-f]{64}\nkey key1:[0-9a-f]{16}\n$/);
    await shoot.text("create", "configmap", "later");
  });

  it("refuses a damaged snapshot without stopping anything", async () => {
    const damaged = (await bucket.list(namespace)).find((name) => name.endsWith(".db"));
    await bucket.write(`${namespace}/${damaged}`, "not a database");
    const before = await pods();
    const { code, output } = await configure({ snapshot: damaged.replace(".db", ""), id: "first" }).attempt("up");
    assert.notEqual(code, 0);
    assert.match(output, /shoots\.web\.etcd\.restore: snapshot \S+ is refused, and nothing was changed: it is damaged/);
    assert.deepEqual(await pods(), before);
    assert.ok(await exists("later"));
  });

  it("still shows a restore that has failed, lets policy forbid it, and does not carry it out in a refresh", async () => {
    const [before, settings] = [await pods(), join(stack.folder, "policy.json")];
    writeFileSync(settings, JSON.stringify({ "forbidden-operations": { operations: ["restore"] } }));
    const { output } = await configure({ snapshot, id: "first" }).attempt(
      "preview",
      "--policy-pack=policy",
      `--policy-pack-config=${settings}`,
    );
    assert.match(
      output,
      /\[mandatory\]\s+forbidden-operations[^[]*web\/operation\/restore: this run takes the API down and replaces all/,
    );
    await succeeds(stack.attempt("refresh", "--run-program"));
    assert.deepEqual(await pods(), before);
    assert.ok(await exists("later"));
  });

  it("restores in place, restarts every cache, expires old watches and keeps the replaced data", async () => {
    const before = await pods();
    const { resourceVersion } = (await shoot.get("configmap", "later")).metadata;
    first = { snapshot, id: "first" };
    await configure(first).up();
    await writer.verify();
    assert.equal(await exists("later"), false);
    assert.deepEqual(
      (await pods()).filter((uid) => before.includes(uid)),
      [],
    );
    assert.match(
      await shoot.text(
        "get",
        "--raw",
        `/api/v1/configmaps?watch=1&timeoutSeconds=5&resourceVersion=${resourceVersion}`,
      ),
      /"code":410/,
    );
    const { volumeName } = (await seed.get("-n", namespace, "pvc", "data-etcd-0")).spec;
    assert.ok(existsSync(join(paths.volumes, volumeName, "replaced-first/member/snap/db")));
  });

  it("then has nothing left to do, and nothing that policy would forbid", async () => {
    const policy = ["--policy-pack=policy", `--policy-pack-config=${join(stack.folder, "policy.json")}`];
    await succeeds(stack.attempt("preview", "--expect-no-changes", ...policy));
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
