import assert from "node:assert/strict";
import { succeeds, TestStack } from "../support/stack";

describe("a chart in a shoot that sleeps", () => {
  let stack;

  const configure = (hibernated, greeting) =>
    stack.configure({
      shoots: {
        web: {
          workerless: true,
          hibernated,
          addons: { charts: [{ name: "greeter", path: "test/fixtures/greeter", values: { greeting } }] },
        },
      },
    });
  const deployed = async () => (await stack.shoot("web")).get("configmap", "greeter");

  before(async () => void (stack = await TestStack.create("asleep")));
  after(() => stack?.remove());

  it("survives a refresh, takes a waiting change on waking, and does not hold up the shoot's deletion", async () => {
    await configure(false, "hi").up();
    const { uid } = (await deployed()).metadata;
    await configure(true, "hi").up();
    await succeeds(stack.attempt("preview", "--expect-no-changes"));
    await configure(true, "later").up("--refresh");
    assert.equal(
      (await stack.state()).resources.filter(({ type }) => type === "kubernetes:helm.sh/v3:Release").length,
      1,
    );

    await configure(false, "later").up();
    const { metadata, data } = await deployed();
    assert.deepEqual([metadata.uid, data.greeting], [uid, "later"]);

    await configure(true, "later").up();
    await succeeds(stack.attempt("destroy"));
  });
});
