import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readStackFile } from "../../cli/stack-file";
import { stackConfigOf } from "../../components/spec/stack-config";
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
