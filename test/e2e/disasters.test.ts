import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { seedNode } from "../../sandbox/layout";
import { tool } from "../support/api-server";
import { startBucket } from "../support/bucket";
import { ageKey, backup, eventsOf, LASTING_ENDPOINT, lostAtMost, NEVER, writesGoOn } from "../support/disasters";
import { etcdOf } from "../support/etcd-members";
import { IS_LONG, long } from "../support/long";
import { eventually, run, sandbox, seed, succeeds, TestStack } from "../support/stack";
import { startWriter } from "../support/writer";

const endpoint = { ...LASTING_ENDPOINT, host: Object.values(LASTING_ENDPOINT.annotations)[0] };

// Each test goes on from the one before, with the kubeconfig of the first run.
describe("the disasters of one shoot, with a real S3 server and a client that writes", () => {
  let bucket, stack, key, namespace, shoot, writer, restore;
  const configure = ({ credentials = {}, ...etcd } = {}) => {
    const block = { schedule: NEVER, s3: bucket.s3, continuous: true, recipients: [key.recipient] };
    return stack.configure({
      shoots: { web: { workerless: true, endpoint, etcd: { backup: block, ...etcd } } },
      credentials: { web: { ...bucket.credentials, ...credentials } },
    });
  };
  const pods = async () =>
    (await seed.get("-n", namespace, "pods", "-l", "app in (etcd, kubernetes)")).items.map(
      ({ metadata }) => metadata.uid,
    );
  const exists = async (name) => (await shoot.text("get", "configmap", name, "--ignore-not-found")) !== "";
  const writeAfresh = async () => {
    await writer?.stop();
    await writesGoOn((writer = startWriter(shoot.kubeconfig)));
  };

  before(async () => {
    [bucket, stack] = await Promise.all([
      startBucket(seedNode.address),
      TestStack.create("backup"),
      sandbox("images", "rclone", "node"),
    ]);
    [key, namespace] = [await ageKey(stack.folder), stack.namespace("web")];
  });

  after(async () => {
    await writer?.stop();
    await bucket?.stop();
    await stack?.remove();
  });

  long.it("fails the run that sets a wrong key, with the store's own reason", async () => {
    const { code, output } = await configure({ credentials: { s3SecretAccessKey: "not-the-key" } }).attempt("up");
    assert.notEqual(code, 0);
    assert.match(output, /shoots\.web\.etcd\.backup\.s3: the seed cannot write to the bucket: .*SignatureDoesNotMatch/);
    assert.doesNotMatch(output, /not-the-key/);
  });

  it("takes a first snapshot, and more on demand", async () => {
    await configure().up();
    shoot = await stack.shoot("web");
    await writeAfresh();
    const saved = await backup(stack, "now");
    const { snapshots } = await backup(stack, "list");
    assert.deepEqual([snapshots.length, snapshots.at(-1), Object.keys(saved)], [2, saved, ["name", "time", "bytes"]]);
  });

  it("restores a lost volume by itself, and says what was lost", async () => {
    await etcdOf(namespace).replaceVolume("etcd-0");
    await writesGoOn(writer);
    console.log(`      ${await lostAtMost(writer, 30)}`);
    const report =
      /etcd was found without its data at \S+, and restored itself from snapshot \S+\. Writes after \S+ are lost/;
    assert.match(await eventsOf(namespace), report);
    assert.match((await stack.seedbed("status")).output, report);
  });

  it("verifies the newest data without touching the shoot", async () => {
    await writeAfresh();
    const before = await pods();
    const { ok, objects, decrypted, kinds } = await backup(stack, "verify");
    assert.deepEqual([ok, objects > 100, decrypted, kinds > 40], [true, true, true, true]);
    assert.deepEqual(await pods(), before);
  });

  it("undeletes a namespace, and tells of it", async () => {
    await shoot.text("create", "namespace", "shop");
    await shoot.text("-n", "shop", "create", "secret", "generic", "database", "--from-literal=password=old");
    await shoot.text("delete", "namespace", "shop", "--wait=false");
    await succeeds(stack.seedbed("undelete", "web", "namespace/shop", "--yes"));
    assert.equal(atob((await shoot.get("-n", "shop", "secret", "database")).data.password), "old");
    const { output } = await succeeds(stack.seedbed("history", "web", "--namespace", "shop"));
    assert.match(output, /created +Secret +shop +database +kubectl-create[^]*deleted +Namespace +shop/);
  });

  describe("a wrong deletion", () => {
    let moment, policy;

    before(async () => {
      await shoot.text("create", "configmap", "precious");
      await sleep(2000);
      moment = Math.floor(Date.now() / 1000) * 1000;
      restore = { at: new Date(moment).toISOString().replace(".000", ""), id: "incident" };
      await shoot.text("delete", "configmap", "precious");
      await writesGoOn(writer);
      await writer.stop();
      policy = ["--policy-pack=policy", `--policy-pack-config=${join(stack.folder, "policy.json")}`];
      writeFileSync(
        join(stack.folder, "policy.json"),
        JSON.stringify({ "forbidden-operations": { operations: ["restore"] } }),
      );
    });

    long.it("is not undone from a store that is away, and nothing is stopped", async () => {
      const before = await pods();
      await bucket.halt();
      const { output } = await configure({ restore }).attempt("up");
      await bucket.resume();
      assert.match(output, /shoots\.web\.etcd\.(restore|backup\.s3): .*connection refused/);
      assert.deepEqual(await pods(), before);
    });

    it("shows in the preview, where policy can forbid the restore", async () => {
      const { output } = await configure({ restore }).attempt("preview", ...policy);
      assert.match(
        output,
        /\[mandatory\]\s+forbidden-operations[^[]*web\/operation\/restore: this run takes the API down/,
      );
    });

    long.it("is not undone by a refresh", async () => {
      assert.match((await stack.attempt("refresh", "--run-program")).output, /this run leaves out restore/);
      assert.equal(await exists("precious"), false);
    });

    it("is undone to the second, with every cache restarted and old watches expired", async () => {
      const [before, { resourceVersion }] = [await pods(), (await shoot.get("namespace", "default")).metadata];
      assert.match((await stack.up()).output, /restore: chose snapshot \S+, and has \d+ objects as they were at/);
      assert.ok(await exists("precious"));
      const { kept, lost } = await writer.survey();
      assert.ok(
        kept.at(-1) < moment + 1000 && lost[0] > moment - 1000,
        `kept until ${kept.at(-1) - moment} ms after it`,
      );
      assert.deepEqual(
        (await pods()).filter((uid) => before.includes(uid)),
        [],
      );
      const watch = `/api/v1/configmaps?watch=1&timeoutSeconds=5&resourceVersion=${resourceVersion}`;
      assert.match(await shoot.text("get", "--raw", watch), /"code":410/);
    });

    long.it("then has nothing left to do, and nothing that policy would forbid", () =>
      succeeds(stack.attempt("preview", "--expect-no-changes", ...policy)),
    );
  });

  describe("a lost state", () => {
    const attempt = (...flags) => stack.seedbed("recover", "web", "--identity", key.file, "--json", ...flags);
    const recover = async (...flags) => JSON.parse((await succeeds(attempt(...flags))).stdout);

    long.it("is recovered by adopting the running shoot, with no write lost and no key in clear", async () => {
      await writeAfresh();
      await stack.loseState();
      assert.match((await attempt()).output, /--take-over/);
      assert.equal((await recover("--take-over", namespace)).running, true);
      assert.doesNotMatch(JSON.stringify(await stack.state()), /PRIVATE KEY|plaintext/);
      await stack.up();
      console.log(`      ${await writer.verify()}`);
    });

    it("is exported and recovered from the bucket alone when the seed has lost the shoot too", async () => {
      if (!IS_LONG) await writeAfresh();
      await shoot.text("create", "configmap", "latest");
      await backup(stack, "now");
      await seed.text("delete", "namespace", namespace, "--wait=false");
      await seed.attempt(["delete", "pods", "--all", "-n", namespace, "--grace-period=1"]);
      await Promise.all([stack.loseState(), seed.text("delete", "namespace", namespace, "--ignore-not-found")]);
      assert.ok((await backup(stack, "list")).snapshots.length > 3);
      const folder = join(stack.folder, "export");
      await succeeds(stack.seedbed("export", "web", "--to", folder, "--identity", key.file));
      await succeeds(run(await tool("kubeadm"), ["config", "validate", "--config", join(folder, "kubeadm.yaml")]));
      assert.ok(readFileSync(join(folder, "snapshot.db")).includes("/registry/configmaps/default/latest"));
      assert.equal((await recover()).restore, "latest");
      await stack.up();
      await eventually(async () => assert.ok(await exists("latest")));
      console.log(`      ${await writer.verify()}`);
    });
  });
});
