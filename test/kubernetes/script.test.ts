import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readScript } from "../../components/kubernetes/script";
import { ROOT } from "../support/stack";

describe("a script's text", () => {
  const path = "control-plane/etcd/start.sh";
  const isCommand = (line) => /^\s*[^\s#]/.test(line);

  it("has every command of its file", () => {
    const file = readFileSync(join(ROOT, "components", path), "utf8");
    assert.deepEqual(readScript(path).split("\n").filter(isCommand), file.split("\n").filter(isCommand));
  });

  it("has no opening comment and no directive, whose rewording would restart etcd", () => {
    assert.match(readScript(path), /^\nself=/);
    assert.doesNotMatch(readScript(path), /shellcheck/);
  });
});
