import assert from "node:assert/strict";
import { readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readStackFile } from "../../cli/stack-file";
import { stackConfigOf } from "../../components/spec/stack-config";
import { writeFiles } from "../support/files";
import { ROOT, run, succeeds, TestStack } from "../support/stack";

describe("a stack file", () => {
  const text = readFileSync(join(ROOT, "test/fixtures/scalars.yaml"), "utf8");
  let stack, header;

  before(async () => {
    stack = await TestStack.create("yaml");
    header = readFileSync(stack.file, "utf8");
  });

  after(async () => {
    writeFileSync(stack.file, header);
    await succeeds(run("pulumi", ["stack", "rm", stack.name, "--yes"], { cwd: stack.folder }));
    rmSync(stack.folder, { recursive: true });
  });

  const savings = {
    plain: (content) => content,
    "with a byte-order mark and CRLF": (content) => `\ufeff${content.replaceAll("\n", "\r\n")}`,
    "as UTF-16": (content) => Buffer.from(`\ufeff${content}`, "utf16le"),
  };
  for (const [how, save] of Object.entries(savings)) {
    it(`reads the same here as in Pulumi, saved ${how}`, async () => {
      writeFileSync(stack.file, save(header + text));
      const ours = readStackFile(stack.file).config;
      const { stdout } = await succeeds(
        run("pulumi", ["config", "--json", "--stack", stack.name], { cwd: stack.folder }),
      );
      assert.deepEqual(
        ours,
        stackConfigOf(
          Object.fromEntries(Object.entries<any>(JSON.parse(stdout)).map(([key, { value }]) => [key, value])),
        ),
      );
    });
  }
});

describe("a program that waits for a value that never comes", () => {
  const program = `const pulumi = require("@pulumi/pulumi");
    const { mustBeDeclared } = require(${JSON.stringify(join(ROOT, "bin/load"))})("components/runtime/undeclared");
    const parent = new pulumi.ComponentResource("test:index:Group", "group", {}, { transformations: [mustBeDeclared] });
    new pulumi.Stash("data", { input: process.env.HANG ? new Promise(() => {}) : 1 }, { parent });`;

  it("fails, and deletes nothing that it has not declared", async () => {
    const folder = writeFiles({
      "Pulumi.yaml": "name: hanging\nruntime: {name: nodejs, options: {typescript: false}}\n",
      "index.js": program,
    });
    symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
    const pulumi = (args, env = {}) =>
      run("pulumi", [...args, "--non-interactive"], { cwd: folder, env: { ...process.env, ...env } });
    await succeeds(pulumi(["stack", "init", `hanging-${process.pid}`]));
    await succeeds(pulumi(["up", "--yes", "--skip-preview"]));
    const { code, output } = await pulumi(["up", "--yes", "--skip-preview"], { HANG: "1" });
    assert.match((await pulumi(["stack", "export"])).stdout, /Stash::data/);
    assert.notEqual(code, 0);
    assert.match(output, /the run stopped before it had declared data, and has deleted nothing/);
  });
});
