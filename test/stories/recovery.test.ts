import assert from "node:assert/strict";
import { seedNode } from "../../sandbox/layout";
import { startBucket } from "../support/bucket";
import { ageKey, backup, LASTING_ENDPOINT, NEVER } from "../support/disasters";
import { addWorker, FOR_WORKERS, tunnelWorks } from "../support/nodes";
import { eventually, sandbox, seed, succeeds, TestStack } from "../support/stack";

const NODE = "survivor";

describe("recovering a shoot with a node and a chart, after a rotation has begun", () => {
  let bucket, stack, key, shoot, chart;
  const recover = (...flags) => succeeds(stack.seedbed("recover", "web", "--identity", key.file, ...flags));
  const configure = (changes = {}) =>
    stack.configure({
      shoots: {
        web: {
          ...FOR_WORKERS,
          ...changes,
          endpoint: LASTING_ENDPOINT,
          addons: {
            ...FOR_WORKERS.addons,
            charts: [{ name: "greeter", path: "test/fixtures/greeter", values: { greeting: "hi" } }],
          },
          etcd: { backup: { schedule: NEVER, s3: bucket.s3, recipients: [key.recipient] } },
        },
      },
      credentials: { web: bucket.credentials },
    });
  /** With the kubeconfig of the first run. */
  async function assertAllWorks() {
    await tunnelWorks(shoot, NODE);
    const renewed = async () => (await shoot.get("lease", "-n", "kube-node-lease", NODE)).spec.renewTime;
    const first = await renewed();
    await eventually(async () => (await renewed()) > first);
    assert.equal((await shoot.get("configmap", "greeter")).metadata.uid, chart.metadata.uid);
    assert.equal((await shoot.get("secret", "kept")).data.value, "MQ==");
    await succeeds(stack.attempt("preview", "--expect-no-changes"));
  }

  before(async () => {
    [bucket, stack] = await Promise.all([
      startBucket(seedNode.address),
      TestStack.create("recover"),
      sandbox("images", "rclone", "node"),
    ]);
    key = await ageKey(stack.folder);
    await configure().up();
    shoot = await stack.shoot("web");
    await addWorker(stack, "web", NODE);
    chart = await shoot.get("configmap", "greeter");
    await shoot.text("create", "secret", "generic", "kept", "--from-literal=value=1");
    await configure({ rotation: { encryptionKey: { generation: 2, phase: "prepare" } } }).up();
  });

  after(async () => {
    await bucket?.stop();
    await sandbox("worker", "remove", NODE);
    await stack?.remove();
  });

  it("is refused into a stack that has the keys", async () => {
    assert.match(
      (await stack.seedbed("recover", "web", "--identity", key.file)).output,
      /already has keys of shoot web/,
    );
  });

  it("adopts the running shoot, after an `up` without its keys was refused", async () => {
    await stack.loseState();
    assert.match((await stack.attempt("up")).output, /already exists on the seed/);
    await recover("--take-over", stack.namespace("web"));
    await stack.up();
    await assertAllWorks();
  });

  it("brings it back on an empty seed", async () => {
    await backup(stack, "now");
    await Promise.all([stack.loseState(), seed.text("delete", "namespace", stack.namespace("web"))]);
    await recover();
    await succeeds(stack.attempt("up"));
    await assertAllWorks();
  });
});
