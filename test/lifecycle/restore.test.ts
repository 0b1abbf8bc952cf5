import assert from "node:assert/strict";
import { describeRestore, restore } from "../../components/lifecycle/backup/procedure";

const request = { id: "incident", snapshot: "2026-12-01T03-00-00Z", isFromLostNamespace: false };
const entry = (phase) => ({ snapshot: request.snapshot, phase });

/** Actions that only record their order. One can fail, and the run can be killed before any. */
function seedWith(ledger = {}, { fails = "", killedAt = Infinity } = {}) {
  const calls = [];
  const act = (name) => async (id?) => {
    if (calls.length === killedAt) throw new Error("killed");
    calls.push(typeof id === "string" ? `${name} ${id}` : name);
    return name === fails ? `${name} broke` : undefined;
  };
  const actions = {
    rehearse: act("rehearse"),
    stop: act("stop"),
    unpack: act("unpack"),
    swap: act("swap"),
    resume: async () => void (await act("resume")()),
    read: async () => ({ ...ledger }),
    write: async (entries) => void (await act("write")(), Object.assign(ledger, entries)),
  };
  return { actions, calls, ledger };
}

describe("a restore", () => {
  it("checks the snapshot before it stops anything, and is recorded before it touches data", async () => {
    const { actions, calls, ledger } = seedWith();
    assert.equal(await restore(actions, request), undefined);
    assert.deepEqual(calls, ["rehearse", "stop", "unpack", "write", "stop", "swap incident", "write"]);
    assert.deepEqual(ledger, { incident: entry("done") });
  });

  for (const [what, ledger, wanted, problem] of [
    ["none is asked for", {}, undefined, undefined],
    ["its id has run", { incident: entry("done") }, request, undefined],
    ["its block was removed", { incident: entry("done") }, undefined, undefined],
    [
      "its id has run with another snapshot",
      { incident: { snapshot: "other", phase: "done" } },
      request,
      /choose a new id/,
    ],
  ] as const) {
    it(`does nothing when ${what}`, async () => {
      const { actions, calls } = seedWith(ledger);
      assert.match((await restore(actions, wanted)) ?? "fine", problem ?? /^fine$/);
      assert.deepEqual(calls, []);
    });
  }

  for (const [what, fails, wanted, expected] of [
    ["a refused snapshot", "rehearse", request, ["rehearse", "resume"]],
    ["a pod that does not stop", "stop", request, ["rehearse", "stop", "resume"]],
    ["a full volume", "unpack", request, ["rehearse", "stop", "unpack", "resume"]],
    ["an id from before the namespace was lost", "", { ...request, isFromLostNamespace: true }, ["resume"]],
  ] as const) {
    it(`leaves the old data running after ${what}`, async () => {
      const { actions, calls, ledger } = seedWith({}, { fails });
      assert.match(await restore(actions, wanted), fails ? new RegExp(`${fails} broke`) : /with a new id/);
      assert.deepEqual([calls, ledger], [expected, {}]);
    });
  }

  it("is finished by the next run wherever one is killed", async () => {
    for (let killedAt = 0; killedAt < 7; killedAt++) {
      const { actions, ledger } = seedWith({}, { killedAt });
      await assert.rejects(restore(actions, request), /killed/);
      const next = seedWith(ledger);
      assert.equal(await restore(next.actions, request), undefined);
      assert.deepEqual(next.calls.slice(-3), ["stop", "swap incident", "write"]);
      assert.equal(next.calls.includes("unpack"), killedAt < 4);
    }
  });

  it("is finished without its block once the swap has begun", async () => {
    const { actions, calls } = seedWith({ incident: entry("swapping") });
    assert.equal(await restore(actions, undefined), undefined);
    assert.deepEqual(calls, ["stop", "swap incident", "write"]);
  });

  it("never starts members of which only some are swapped", async () => {
    for (const [fails, wanted] of [
      ["swap", request],
      ["rehearse", { ...request, id: "next" }],
    ] as const) {
      const { actions, calls, ledger } = seedWith({ incident: entry("swapping") }, { fails });
      assert.match(await restore(actions, wanted), /broke/);
      assert.ok(!calls.includes("resume"));
      assert.deepEqual(ledger, { incident: entry("swapping") });
    }
  });

  it("is announced whenever it would act, and only then", async () => {
    for (const ledger of [{}, { incident: entry("swapping") }, { incident: entry("done") }, { other: entry("done") }]) {
      for (const wanted of [request, undefined]) {
        const announced = describeRestore(ledger, wanted) !== undefined;
        const { actions, calls } = seedWith({ ...ledger });
        await restore(actions, wanted);
        assert.equal(announced, calls.length > 0);
      }
    }
  });

  it("takes the place of an unfinished one", async () => {
    const { actions, ledger } = seedWith({ incident: entry("swapping") });
    await restore(actions, { ...request, id: "next" });
    assert.deepEqual(ledger, { incident: entry("superseded"), next: entry("done") });
  });
});
