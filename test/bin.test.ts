import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT, run, succeeds } from "./support/stack";

describe("the program's loader", () => {
  let folder;
  const write = (name, text) => writeFileSync(join(folder, name), text);
  const load = () =>
    run("node", ["--print", 'require("./bin/sources")(process.argv[1]).value', join(folder, "index.ts")]);

  beforeEach(() => (folder = mkdtempSync(join(tmpdir(), "seedbed-loader-"))));
  afterEach(() => rmSync(folder, { recursive: true }));

  it("runs the sources as they are now", async () => {
    write("index.ts", 'export { value } from "./part";');
    for (const value of ["first", "second"]) {
      write("part.ts", `export const value: string = "${value}";`);
      assert.equal((await succeeds(load())).stdout, `${value}\n`);
    }
  });

  it("finds the shell scripts from an entry that has a package.json of its own, as the policy pack does", async () => {
    write("package.json", "{}");
    write(
      "index.ts",
      `import { readScript } from ${JSON.stringify(join(ROOT, "components/kubernetes/script"))};
      export const value = readScript("control-plane/etcd/start.sh");`,
    );
    assert.match((await succeeds(load())).stdout, /^exec etcd "\$@"$/m);
  });

  it("names the file and line that do not compile", async () => {
    write("index.ts", 'export { value } from "./part";');
    write("part.ts", "\nexport const value = ;");
    assert.match((await load()).output, /part\.ts:2:/);
  });
});
