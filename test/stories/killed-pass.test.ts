import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { paths } from "../../sandbox/layout";
import { eventually, ROOT, TestStack } from "../support/stack";

describe("the lock of a pass that is killed", () => {
  let stack;
  before(async () => (stack = (await TestStack.create("killed")).configure({})));
  after(() => stack.remove());

  it("is cleared by the next pass here, and a later one of the same host name and process id is not", async () => {
    const folder = join(paths.pulumiBackend, ".pulumi/locks/organization/seedbed", stack.name);
    const args = ["bin/seedbed.js", "reconcile", "--stack", stack.name, "--config-file", stack.file];
    const child = spawn("node", args, { cwd: ROOT, detached: true, stdio: ["ignore", "ignore", "pipe"] });
    const exited = once(child, "exit");
    let output = "";
    child.stderr.on("data", (chunk) => (output += chunk));
    await eventually(() => output.includes("applying"), 120);
    await eventually(() => readdirSync(join(process.env.PULUMI_HOME, "seedbed-locks")).length > 0);
    process.kill(-child.pid, "SIGKILL");
    await exited;
    await sleep(1000);

    const file = join(
      folder,
      readdirSync(folder).find((name) => name.endsWith(".json")),
    );
    const own = readFileSync(file, "utf8");
    const rewrite = (text) => {
      writeFileSync(file, text);
      writeFileSync(`${file}.attrs`, "{}");
    };
    rewrite(JSON.stringify({ ...JSON.parse(own), timestamp: new Date(Date.now() + 1000) }));
    const refused = await stack.seedbed("reconcile");
    assert.deepEqual([refused.code, /locked by 1 lock/.test(refused.output)], [3, true], refused.output);
    rewrite(own);
    const cleared = await stack.seedbed("reconcile");
    assert.deepEqual([cleared.code, /clearing the lock/.test(cleared.output)], [0, true], cleared.output);
  });
});
