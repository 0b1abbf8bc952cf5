import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { copyExample, install, installedCommand } from "../support/package";
import { ROOT, run, succeeds } from "../support/stack";

describe("the package, installed from a git URL", () => {
  const folder = copyExample();
  after(() => rmSync(folder, { recursive: true }));

  it("builds itself, with its library, types, policies and command", async () => {
    const commit = (await succeeds(run("git", ["rev-parse", "HEAD"]))).stdout.trim();
    await install(folder, `git+${pathToFileURL(ROOT)}#${commit}`);
    assert.equal(
      (await succeeds(run("node", ["--print", 'require("seedbed").Shoot.name'], { cwd: folder }))).stdout,
      "Shoot\n",
    );
    await succeeds(run("node", ["node_modules/typescript/bin/tsc", "--noEmit"], { cwd: folder }));
    await succeeds(installedCommand(folder)("check", join(ROOT, "Pulumi.dev.yaml")));
  });
});
