import assert from "node:assert/strict";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT, run, succeeds } from "../support/stack";

describe("seedbed init", () => {
  let cwd;
  const seedbed = (...args) => run("node", [join(ROOT, "bin/seedbed.js"), ...args], { cwd });
  const read = (name) => readFileSync(join(cwd, name), "utf8");
  beforeEach(() => (cwd = mkdtempSync(join(tmpdir(), "seedbed-init-"))));
  afterEach(() => rmSync(cwd, { recursive: true }));

  it("writes a project that passes its own policy, with any text as the context", async () => {
    await succeeds(
      seedbed("init", "new", "--stack=prod", "--context=a: #b", "--package=git+https://example.com/seedbed.git"),
    );
    await succeeds(seedbed("check", "new/Pulumi.prod.yaml", "--policy-config", "new/policy.json"));
    assert.equal(JSON.parse((await seedbed("config", "new/Pulumi.prod.yaml", "--json")).stdout).seed.context, "a: #b");
    assert.equal(JSON.parse(read("new/package.json")).dependencies.seedbed, "git+https://example.com/seedbed.git");
    assert.ok(existsSync(join(ROOT, /\$schema=node_modules\/seedbed\/(\S+)/.exec(read("new/Pulumi.prod.yaml"))[1])));
  });

  it("writes for kind a shoot that needs no load balancer and can be destroyed, beside a package.json from Notepad", async () => {
    writeFileSync(join(cwd, "package.json"), `\ufeff{"dependencies": {"seedbed": "github:example/seedbed"}}`);
    await succeeds(seedbed("init", "--context=kind-seed", "--kubeconfig=~/kind"));
    await succeeds(seedbed("check", "Pulumi.dev.yaml"));
    const { seed, shoots } = JSON.parse((await seedbed("config", "Pulumi.dev.yaml", "--json")).stdout);
    assert.deepEqual(
      [seed.kubeconfig, shoots.web.endpoint.serviceType, shoots.web.deletionProtection, read(".npmrc")],
      ["~/kind", "NodePort", false, "allow-git=root\n"],
    );
  });

  const ignores = {
    "no .gitignore": undefined,
    "one with no final newline": "mine",
    "one with CRLF": "mine\r\nnode_modules/\r\n",
    "one with an exception": "mine\nage.key\n*.kubeconfig\n!*.key\n",
  };
  for (const [what, text] of Object.entries(ignores)) {
    it(`keeps keys out of git, given ${what}`, async () => {
      writeFileSync(join(cwd, "package.json"), "{}");
      if (text) writeFileSync(join(cwd, ".gitignore"), text);
      await succeeds(seedbed("init"));
      await succeeds(run("git", ["init", "--quiet"], { cwd }));
      const paths = ["age.key", "deep/web.kubeconfig", ...(text ? ["mine"] : [])];
      const { stdout } = await run("git", ["check-ignore", ...paths, "Pulumi.dev.yaml"], { cwd });
      assert.deepEqual(stdout.trim().split("\n"), paths);
      assert.ok(read(".gitignore").startsWith(text ?? ""));
      if (text?.includes("\r")) assert.equal(read(".gitignore"), `${text}*.kubeconfig\r\nage.key\r\n*.snapshot.db\r\n`);
    });
  }

  it("overwrites nothing, and then writes nothing", async () => {
    for (const name of ["package.json", "index.js"]) writeFileSync(join(cwd, name), "{}");
    const { code, output } = await seedbed("init");
    assert.deepEqual([code, readdirSync(cwd), read("index.js")], [2, ["index.js", "package.json"], "{}"]);
    assert.match(output, /already has index\.js/);
  });

  it("refuses a stack's name that is a path, and a folder with no way to the package", async () => {
    assert.match((await seedbed("init", "--stack=../x")).output, /^--stack: /);
    assert.match((await seedbed("init")).output, /has no package\.json.*--package/);
    assert.deepEqual(readdirSync(cwd), []);
  });
});
