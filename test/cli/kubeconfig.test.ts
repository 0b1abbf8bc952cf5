import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { writePrivately } from "../../cli/files";
import { refuseForeignFile } from "../../cli/kubeconfig";

describe("the file that `seedbed kubeconfig` writes", () => {
  const folder = mkdtempSync(join(tmpdir(), "seedbed-kubeconfig-"));
  const file = join(folder, "config");
  after(() => rmSync(folder, { recursive: true }));

  it("is private even where a readable one was", () => {
    writeFileSync(file, "old", { mode: 0o644 });
    writePrivately(file, "new");
    assert.deepEqual([readFileSync(file, "utf8"), statSync(file).mode & 0o777], ["new", 0o600]);
  });

  it("replaces only a kubeconfig for the same shoot alone", () => {
    writeFileSync(file, "contexts: [{name: web}]");
    refuseForeignFile(file, "web");
    for (const content of ["contexts: [{name: web}, {name: prod}]", "notes", "{"]) {
      writeFileSync(file, content);
      assert.throws(() => refuseForeignFile(file, "web"), /--output: .* exists/);
    }
  });
});
