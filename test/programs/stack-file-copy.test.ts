import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "../support/files";
import { ROOT, run, succeeds } from "../support/stack";

describe("the sandbox's copy of the stack file", () => {
  it("keeps what was set, also when a run starts Pulumi again", async () => {
    const folder = writeFiles({ committed: "a: 1\n" });
    const committed = join(folder, "committed");
    const launcher = [join(ROOT, "sandbox/pulumi/pulumi.sh"), committed, join(folder, "copy")];
    const launch = (...command) => succeeds(run("bash", [...launcher, ...command]));
    await launch("sh", "-c", 'echo "b: 2" >> "$0"', committed);
    await launch("bash", ...launcher, "true");
    assert.equal((await launch("cat", committed)).stdout, "a: 1\nb: 2\n");
    assert.equal(readFileSync(committed, "utf8"), "a: 1\n");
  });
});
