import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT, run, succeeds } from "../support/stack";

describe("the sandbox's copy of the stack file", () => {
  let folder;
  before(() => (folder = mkdtempSync(join(tmpdir(), "stack-file-"))));
  after(() => rmSync(folder, { recursive: true }));

  it("keeps what was set, also when a run starts Pulumi again", async () => {
    const committed = join(folder, "committed");
    const launcher = [join(ROOT, "sandbox/pulumi/pulumi.sh"), committed, join(folder, "copy")];
    const launch = (...command) => succeeds(run("bash", [...launcher, ...command]));
    writeFileSync(committed, "a: 1\n");
    await launch("sh", "-c", 'echo "b: 2" >> "$0"', committed);
    await launch("bash", ...launcher, "true");
    assert.equal((await launch("cat", committed)).stdout, "a: 1\nb: 2\n");
    assert.equal(readFileSync(committed, "utf8"), "a: 1\n");
  });
});
