import assert from "node:assert/strict";
import { loadVersion } from "../support/images";
import { addWorker, FOR_WORKERS, tunnelWorks } from "../support/nodes";
import { sandbox, seed, TestStack } from "../support/stack";
import { startWriter } from "../support/writer";

describe("upgrading a highly available shoot with a node", () => {
  let stack, shoot, writer;
  const configure = (changes) =>
    stack.configure({ shoots: { web: { highAvailability: "node", ...FOR_WORKERS, ...changes } } });

  before(async () => {
    await loadVersion("1.33.4", "kubeProxy", "konnectivityAgent");
    stack = await TestStack.create("upgrade");
    await configure({ version: "1.33.4" }).up();
    shoot = await stack.shoot("web");
    await addWorker(stack, "web", "upgraded", "--version", "1.33.4");
    writer = startWriter(shoot.kubeconfig);
  });

  after(async () => {
    await writer?.stop();
    await sandbox("worker", "remove", "upgraded");
    await stack.remove();
  });

  it("can undo an upgrade whose API server never served", async () => {
    const failed = await configure({
      version: "1.34.3",
      kubeAPIServer: { extraArgs: { "no-such-flag": "1" } },
    }).attempt("up");
    assert.match(failed.output, /kube-apiserver in \S+ is not ready/);
    await configure({ version: "1.33.4" }).up();
    assert.match(await shoot.text("version"), /Server Version: v1\.33/);
  });

  it("goes from 1.33 to 1.34, API servers first, with no failed read and no lost write", async () => {
    await configure({ version: "1.34.3" }).up();
    const pods = async (role) =>
      (await seed.get("pods", "-n", stack.namespace("web"), "-l", `role=${role}`)).items.filter(({ spec }) =>
        spec.containers[0].image.endsWith("1.34.3"),
      );
    const serving = (await pods("apiserver")).map(
      ({ status }) => status.conditions.find(({ type }) => type === "Ready").lastTransitionTime,
    );
    const created = (await pods("controller-manager")).map(({ metadata }) => metadata.creationTimestamp);
    assert.deepEqual([serving.length, created.length], [2, 2]);
    assert.ok(serving.sort().at(-1) <= created.sort()[0], "a controller was upgraded before every API server");
    await tunnelWorks(shoot, "upgraded");
    console.log(`      ${await writer.verify()}`);
    assert.deepEqual(writer.counts.failedReads, []);
  });

  it("refuses to go back once the new version has served", async () => {
    assert.match(
      (await configure({ version: "1.33.4" }).attempt("preview")).output,
      /shoots\.web\.version: 1\.33\.4 is a downgrade/,
    );
  });
});
