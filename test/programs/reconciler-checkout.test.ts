import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { readScript } from "../../components/kubernetes/script";
import { writeFiles } from "../support/files";
import { run, succeeds } from "../support/stack";

describe("a Reconciler's checkout", () => {
  it("installs packages from git and from archives, and runs none of their scripts", async () => {
    const [marks, work] = [writeFiles({}), writeFiles({})];
    const env = { PATH: process.env.PATH, HOME: writeFiles({}), npm_config_offline: "true" };
    const inFolder = (cwd, script, more = {}) =>
      succeeds(run("sh", ["-ec", script], { cwd, env: { ...env, ...more } }));
    const commit =
      "git init --quiet; git add --all; git -c user.name=a -c user.email=a@example.com commit --quiet -m a";
    const packageOf = (name, dependencies = {}) => {
      const scripts = Object.fromEntries(["postinstall", "prepare"].map((on) => [on, `touch ${marks}/${name}-${on}`]));
      const manifest = JSON.stringify({ name, version: "1.0.0", scripts, dependencies });
      return writeFiles({ "package/package.json": manifest }) + "/package";
    };
    const [cloned, packed] = [packageOf("cloned"), packageOf("packed")];
    await inFolder(cloned, commit);
    await inFolder(packed, "tar -czf ../packed.tgz -C .. package");
    const project = packageOf("fleet", { cloned: `git+file://${cloned}`, packed: `file:${packed}/../packed.tgz` });
    await inFolder(project, `npm install --package-lock-only --ignore-scripts --no-audit; ${commit}; rm -f ${marks}/*`);

    const variables = { REPOSITORY: project, REF: "HEAD", PROJECT: ".", HOME: writeFiles({}) };
    await inFolder(work, readScript("reconciler/checkout.sh"), variables);
    assert.deepEqual(readdirSync(marks), []);
    assert.ok(["cloned", "packed"].every((name) => existsSync(join(work, "repository/node_modules", name))));
  });
});
