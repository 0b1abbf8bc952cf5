import assert from "node:assert/strict";
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT, run, succeeds } from "./support/stack";

describe("the program's loader", () => {
  let folder;
  const write = (name, text) => writeFileSync(join(folder, name), text);
  const load = () =>
    run("node", [
      "--require",
      "./bin/program.js",
      "--print",
      "require(process.argv[1]).value",
      join(folder, "index.ts"),
    ]);

  beforeEach(() => (folder = mkdtempSync(join(tmpdir(), "seedbed-loader-"))));
  afterEach(() => rmSync(folder, { recursive: true }));

  it("runs the sources as they are now", async () => {
    write("index.ts", 'export { value } from "./part";');
    for (const value of ["first", "second"]) {
      write("part.ts", `export const value: string = "${value}";`);
      assert.equal((await succeeds(load())).stdout, `${value}\n`);
    }
  });

  it("names the file and line that do not compile", async () => {
    write("index.ts", 'export { value } from "./part";');
    write("part.ts", "\nexport const value = ;");
    assert.match((await load()).output, /part\.ts:2:/);
  });

  it("loads the SDK's heavy parts only for a program that uses them", async () => {
    symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
    write(
      "index.ts",
      `import { runtime } from "@pulumi/pulumi";
      const FILES = ["typescript/lib/typescript.js", "@npmcli/arborist/lib/arborist/index.js"];
      const loaded = () => FILES.filter((file) => Object.keys(require.cache).some((path) => path.endsWith(file))).map((file) => file.split("/")[0]);
      console.log(loaded());
      runtime.serializeFunction(() => "serialized").then(({ text }) => console.log(text.includes("serialized"), loaded()));`,
    );
    assert.equal((await succeeds(load())).stdout, "[]\nundefined\ntrue [ 'typescript' ]\n");
  });

  it("keeps the stack of a real error, and not of the SDK's empty ones", async () => {
    write(
      "index.ts",
      'function thrower() { return new Error("real").stack; }\nexport const value = `${new Error().stack}|${thrower()}`;',
    );
    assert.match((await succeeds(load())).stdout, /^Error\|Error: real\n +at thrower /);
  });
});
