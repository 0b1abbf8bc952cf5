import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { seedNode } from "../../sandbox/layout";
import { backUp, startBucket } from "../support/bucket";
import { CREDENTIALS, machinesOf, pool, shootWithStandIns } from "../support/machines";
import { sandbox, seed, succeeds, TestStack } from "../support/stack";

describe("moving a shoot with a pool to another seed", () => {
  const oldSeed = randomUUID();
  let bucket, stack, base, machines, snapshot;
  const configure = (seedConfig = {}, restore = undefined) =>
    stack.configure({
      seed: seedConfig,
      shoots: {
        web: {
          ...base,
          workers: { fixed: pool(2) },
          etcd: { backup: { schedule: "0 0 29 2 *", recipients: [], s3: bucket.s3 }, restore },
        },
      },
      credentials: { web: { ...CREDENTIALS.web, ...bucket.credentials } },
    });
  const controllers = async () =>
    (
      await seed.get("-n", stack.namespace("web"), "deployments", "machine-controller", "operating-system-manager")
    ).items.map(({ spec }) => spec.replicas);

  /** The sandbox has one seed, so the state is made to remember another, and this one loses all that it had of the shoot. */
  async function loseTheSeed() {
    const file = join(stack.folder, "state.json");
    const { stdout } = await succeeds(stack.attempt("stack", "export"));
    writeFileSync(file, stdout.replaceAll((await seed.get("namespace", "kube-system")).metadata.uid, oldSeed));
    await succeeds(stack.attempt("stack", "import", "--file", file));
    await seed.text("delete", "namespace", stack.namespace("web"));
  }

  before(async () => {
    [bucket, stack] = await Promise.all([
      startBucket(seedNode.address),
      TestStack.create("move"),
      sandbox("images", "rclone", "node"),
    ]);
    base = await shootWithStandIns();
    await configure().up();
    machines = await machinesOf(await stack.shoot("web"));
    assert.equal(machines.length, 2);
    snapshot = await backUp(stack.namespace("web"));
    await loseTheSeed();
  });

  after(async () => {
    await bucket?.stop();
    await stack?.remove();
  });

  it("is refused until it is confirmed", async () => {
    assert.match(
      (await configure().attempt("preview")).output,
      new RegExp(`confirm a move to a new seed with seed.movedFrom: ${oldSeed}`),
    );
  });

  it("restores the shoot, and keeps its machine controllers stopped", async () => {
    const { output } = await configure({ movedFrom: oldSeed }, { snapshot, id: "move" }).up("--refresh");
    assert.match(output, /the machine controllers stay stopped/);
    assert.deepEqual(await controllers(), [0, 0]);
    assert.deepEqual(await machinesOf(await stack.shoot("web")), machines);
  });

  it("starts them once the old seed is fenced, and replaces no machine", async () => {
    await configure({ movedFrom: oldSeed, previousSeedFenced: true }, { snapshot, id: "move" }).up();
    assert.deepEqual(await controllers(), [1, 1]);
    assert.deepEqual(await machinesOf(await stack.shoot("web")), machines);
  });
});
