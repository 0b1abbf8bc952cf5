import assert from "node:assert/strict";
import { mock } from "node:test";
import { Batches } from "../../components/runtime/batches";

describe("batches of tasks", () => {
  let batches;
  let passed;
  let uptime;
  const call = async (name, waiting) => {
    void waiting.then(() => passed.push(name));
    await Promise.resolve();
  };
  const elapse = async (ms) => {
    mock.timers.tick(ms);
    await Promise.resolve();
  };

  beforeEach(() => {
    mock.timers.enable({ apis: ["setTimeout"] });
    mock.method(process, "uptime", () => uptime);
    uptime = 1;
    [batches, passed] = [new Batches(), []];
  });
  afterEach(() => mock.reset());

  it("starts none until the batch is full, and lets none finish before the others", async () => {
    for (const round of [1, 2]) {
      passed = [];
      for (const name of "ab") await call(name, batches.start(3));
      assert.deepEqual(passed, [], `round ${round}`);
      await call("c", batches.start(3));
      assert.deepEqual(passed, [..."abc"]);
      for (const name of "AB") await call(name, batches.finish());
      assert.deepEqual(passed, [..."abc"]);
      await call("C", batches.finish());
      assert.deepEqual(passed, [..."abcABC"]);
    }
  });

  it("starts a part of a batch for a task that will not wait", async () => {
    await call("a", batches.start(8));
    await call("last", batches.start(1));
    for (const name of "AB") await call(name, batches.finish());
    assert.deepEqual(passed, ["a", "last", "A", "B"]);
  });

  it("starts without those that never come, two seconds after the last one that did", async () => {
    await call("a", batches.start(8));
    await elapse(1500);
    await call("b", batches.start(8));
    await elapse(1500);
    assert.deepEqual(passed, []);
    await elapse(500);
    assert.deepEqual(passed, [..."ab"]);
  });

  for (const [seconds, patience] of [
    [50, 10_000],
    [3600, 20_000],
  ]) {
    it(`waits ${patience} ms for them in a run that has taken ${seconds} s`, async () => {
      uptime = seconds;
      await call("a", batches.start(8));
      await elapse(patience - 1);
      assert.deepEqual(passed, []);
      await elapse(1);
      assert.deepEqual(passed, ["a"]);
    });
  }

  it("finishes without one that failed, and holds up no later batch for it", async () => {
    await Promise.all([batches.start(2), batches.start(2)]);
    await call("A", batches.finish());
    await elapse(2000);
    await batches.start(1);
    await call("C", batches.finish());
    assert.deepEqual(passed, [..."AC"]);
  });
});
