import assert from "node:assert/strict";
import { Removals } from "../../components/summary/removals";

const stored = (type, name, more = {}) => ({
  urn: `urn:pulumi:prod::seedbed::seedbed:index:Shoot$kubernetes:${type}::web/${name}`,
  inputs: { metadata: { name } },
  ...more,
});

describe("the deletions in a summary", () => {
  function linesFor(resources, declared: [string, string, object?][], created: [string, string][] = []) {
    const removals = new Removals(Promise.resolve(resources));
    for (const [type, name, opts = {}] of declared)
      removals.transformation({ type: `kubernetes:${type}`, name: `web/${name}`, opts } as any);
    for (const [type, name] of created) removals.creates(`kubernetes:${type}`, `web/${name}`);
    return removals.describe(() => true);
  }

  it("are the stored objects that are not declared, those with data first", async () => {
    const resources = [
      stored("core/v1:ConfigMap", "a"),
      stored("core/v1:ConfigMap", "b"),
      stored("core/v1:Namespace", "a"),
    ];
    assert.deepEqual(await linesFor(resources, [["core/v1:ConfigMap", "a"]]), [
      "deletes Namespace a, with all that is in it",
      "deletes ConfigMap b",
    ]);
  });

  it("leave out what is retained, patched, renamed or moved to another API version", async () => {
    const resources = [
      stored("core/v1:Namespace", "kept", { retainOnDelete: true }),
      stored("core/v1:NamespacePatch", "patched"),
      stored("core/v1:Secret", "old"),
      stored("autoscaling/v1:HorizontalPodAutoscaler", "moved"),
    ];
    const lines = await linesFor(resources, [
      ["core/v1:Secret", "new", { aliases: [{ name: "web/old" }] }],
      ["autoscaling/v2:HorizontalPodAutoscaler", "moved"],
    ]);
    assert.deepEqual(lines, []);
  });

  it("include a replacement, and no first creation", async () => {
    const both: [string, string][] = ["old", "new"].map((name) => ["batch/v1:Job", name]);
    assert.deepEqual(await linesFor([stored("batch/v1:Job", "old")], both, both), [
      "deletes, if it still exists, and creates again Job old",
    ]);
  });

  it("are not said to be none if the state cannot be read", async () => {
    assert.match((await linesFor(undefined, [])).join(), /^may delete objects/);
  });
});
