import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { seedNode } from "../../sandbox/layout";
import { startBucket } from "../support/bucket";
import { backup, NEVER } from "../support/disasters";
import { sandbox, seed, succeeds, TestStack } from "../support/stack";

// Each test goes on from the one before.
describe("a shoot with the default backups, whose Secrets were deleted by mistake", () => {
  let bucket, stack, shoot, namespace, undo;
  const configure = (restore?, hibernated = false) =>
    stack.configure({
      shoots: {
        web: {
          workerless: true,
          hibernated,
          etcd: { backup: { schedule: NEVER, recipients: [], s3: bucket.s3 }, restore },
        },
      },
      credentials: { web: bucket.credentials },
    });
  const secrets = async () => (await shoot.get("secrets")).items.map(({ metadata }) => metadata.name);
  const create = (name) => shoot.text("create", "secret", "generic", name, "--from-literal=a=b");

  /** The next run then counts as an upgrade, with no second version to build. */
  const pretendOlderVersion = async () => {
    const key = "record.seedbed.io/finished";
    const { annotations, managedFields } = (await seed.get("namespace", namespace, "--show-managed-fields")).metadata;
    const finished = JSON.parse(annotations[key]);
    // As its owner: the provider drops what kubectl owns when it next updates the Namespace.
    const { manager, fieldsV1 } = managedFields.find((entry) => JSON.stringify(entry).includes(key));
    const owned = Object.entries(annotations).filter(([name]) => fieldsV1["f:metadata"]["f:annotations"][`f:${name}`]);
    const note = (intent) => {
      const metadata = {
        name: namespace,
        annotations: { ...Object.fromEntries(owned), [key]: JSON.stringify(intent) },
      };
      const apply = ["apply", "--server-side", `--field-manager=${manager}`, "-f", "-"];
      return succeeds(seed.attempt(apply, JSON.stringify({ apiVersion: "v1", kind: "Namespace", metadata })));
    };
    await note({ ...finished, version: finished.version.replace(/\d+$/, "0") });
    return () => note(finished);
  };

  before(async () => {
    [bucket, stack] = await Promise.all([
      startBucket(seedNode.address),
      TestStack.create("restore"),
      sandbox("images", "rclone", "node"),
    ]);
    namespace = stack.namespace("web");
    await configure().up();
    shoot = await stack.shoot("web");
    await create("precious");
    await backup(stack, "now");
    await shoot.text("delete", "secret", "precious");
    await create("later");
    // Until the log has the deletion.
    await sleep(11_000);
  });

  after(async () => {
    await bucket?.stop();
    await stack?.remove();
  });

  it("gets them back from `latest`, also in a run that upgrades", async () => {
    const stopPretending = await pretendOlderVersion();
    const { output } = await configure({ snapshot: "latest", id: "mistake" }).up();
    await stopPretending();
    assert.deepEqual(await secrets(), ["precious"]);
    [, undo] = /to take this restore back, restore snapshot (\S+)/.exec(output);
    assert.match(output, /takes a snapshot as soon as etcd runs, before the API servers are upgraded/);
  });

  it("does not restore again when only the state knows the id", async () => {
    await create("since");
    await seed.text("annotate", "namespace", namespace, "restore.seedbed.io/mistake-");
    assert.doesNotMatch((await stack.up()).output, /takes the API down/);
    assert.deepEqual(await secrets(), ["precious", "since"]);
  });

  it("takes the restore back", async () => {
    await configure({ snapshot: undo, id: "undo" }).up();
    assert.deepEqual(await secrets(), ["later"]);
  });

  it("does not take the snapshot of falling asleep for the `latest` of that run", async () => {
    const restore = { snapshot: "latest", id: "asleep" };
    const before = await secrets();
    await backup(stack, "now");
    await create("regretted");
    await configure(restore, true).up();
    await configure(restore).up();
    assert.deepEqual(await secrets(), before);
  });
});
