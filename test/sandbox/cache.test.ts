import assert from "node:assert/strict";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { cached } from "../../sandbox/tools/cache";
import { compilationProgress } from "../../sandbox/tools/go";

describe("the sandbox's cache", () => {
  let cache: string;
  beforeEach(() => (cache = mkdtempSync(join(tmpdir(), "seedbed-cache-"))));
  afterEach(() => rmSync(cache, { recursive: true }));

  const writing = (text: string) => (directory: string) => writeFile(join(directory, "file"), text);
  const contentOf = (entry: string): string => readFileSync(join(entry, "file"), "utf8");

  it("makes an entry once", async () => {
    await cached("key", writing("first"), cache);
    assert.equal(contentOf(await cached("key", writing("second"), cache)), "first");
  });

  it("lets one caller make an entry while another waits for it", async () => {
    let makers = 0;
    const slow = (directory: string) => (makers++, sleep(100).then(() => writing("text")(directory)));
    const entries = await Promise.all([cached("key", slow, cache), cached("key", slow, cache)]);
    assert.deepEqual([makers, entries.map(contentOf)], [1, ["text", "text"]]);
  });

  it("keeps nothing of an entry that failed half-way", async () => {
    const failing = (directory: string) =>
      writing("half")(directory).then(() => Promise.reject(new Error("interrupted")));
    await assert.rejects(cached("key", failing, cache), /interrupted/);
    assert.deepEqual(readdirSync(cache, { recursive: true }), ["drafts"]);
  });

  it("yields to another process that finished first", async () => {
    const overtaken = async (directory: string): Promise<void> => {
      mkdirSync(join(cache, "key"));
      await writing("theirs")(join(cache, "key"));
      await writing("ours")(directory);
    };
    assert.equal(contentOf(await cached("key", overtaken, cache)), "theirs");
  });

  it("clears away the draft of a process that was killed", async () => {
    const abandoned = join(cache, "drafts", "99999999-other");
    mkdirSync(abandoned, { recursive: true });
    await cached("key", writing("text"), cache);
    assert.equal(existsSync(abandoned), false);
  });
});

describe("a build's progress", () => {
  it("counts packages, and estimates the rest from the pace so far", () => {
    assert.deepEqual(
      [compilationProgress(0, 400, 5), compilationProgress(100, 400, 60), compilationProgress(400, 400, 200)],
      ["0 of 400 packages", "100 of 400 packages, about 3 min left", "linking"],
    );
  });
});
