import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { hostname } from "node:os";
import { join } from "node:path";
import { setImmediate as tick } from "node:timers/promises";
import * as k8s from "@pulumi/kubernetes";
import { capture } from "../../cli/capture";
import { holdersIn, isGone, LockNote } from "../../cli/reconcile/lock";
import { inWaves, memberOf } from "../../cli/reconcile/waves";
import { Reconciler } from "../../components";
import { writeFiles } from "../support/files";

describe("waves", () => {
  const inWave = (wave, enabled = false) => ({
    reconcile: { wave },
    seed: { system: { enabled } },
    shoots: { web: {} },
  });
  const FLEET = {
    prod: inWave(10),
    "dev-a": inWave(2),
    "dev-b": inWave(2),
    "dev-c": inWave(2),
    "dev-owner": inWave(2, true),
    seed: { seed: { context: "eu" } },
  };

  async function pass(files, results = {}, onStart = (_) => undefined) {
    const folder = writeFiles(files);
    const stop = new AbortController();
    let [running, most] = [0, 0];
    const renewed = [];
    const members = Object.keys(files).map((name) => memberOf(name, join(folder, name)));
    const outcomes = await inWaves(members, { parallel: 2, signal: stop.signal }, async ({ stack, problem }, skip) => {
      if (skip) return (renewed.push(stack), skip);
      most = Math.max(most, ++running);
      if (onStart(stack)) stop.abort();
      await tick();
      running--;
      return { result: problem ? "failed" : (results[stack] ?? "updated") } as any;
    });
    const skipped = [...outcomes].filter(([, { result }]) => result === "skipped").map(([{ stack }]) => stack);
    return { order: [...outcomes.keys()].map(({ stack }) => stack), skipped, renewed, most };
  }

  it("take seeds first, then the rest by number, a few at a time", async () => {
    const order = ["seed", "dev-owner", "dev-a", "dev-b", "dev-c", "prod"];
    assert.deepEqual(await pass(FLEET, { "dev-a": "waiting" }), { order, skipped: [], renewed: [], most: 2 });
  });

  it("stop after one with a failure, but not within it", async () => {
    assert.deepEqual((await pass(FLEET, { "dev-owner": "failed" })).skipped, ["prod"]);
    assert.deepEqual((await pass({ ...FLEET, "dev-a": { extends: ["none.yaml"] } })).skipped, ["prod"]);
  });

  it("still give a stack that is skipped its turn to renew", async () => {
    assert.deepEqual((await pass(FLEET, { "dev-a": "failed" })).renewed, ["prod"]);
  });

  it("start nothing more once told to stop", async () => {
    assert.deepEqual((await pass(FLEET, {}, (stack) => stack === "dev-b")).skipped, ["dev-c", "prod"]);
  });
});

describe("a lock", () => {
  const line = (id, host) => `\n  file:///state/${id}.json: created by me@${host} (pid 7) at 2026-12-01T00:00:00Z`;

  it("has holders only if Pulumi names them all", () => {
    const message = (count) =>
      `the stack is currently locked by ${count} lock(s).${line("a", "one")}${line("b", "two")}`;
    assert.deepEqual(holdersIn(message(2)), [
      { user: "me", host: "one", pid: 7, since: Date.UTC(2026, 11) },
      { user: "me", host: "two", pid: 7, since: Date.UTC(2026, 11) },
    ]);
    assert.deepEqual([holdersIn(message(3)), holdersIn("[409] Conflict")], [[], []]);
  });

  describe("of this host's name", () => {
    let env, ended;
    const noteIn = (space = "here", stack = "prod") => new LockNote(stack, env, () => [space]);
    beforeEach(() => {
      env = { PULUMI_HOME: writeFiles({}) };
      ended = { user: "me", host: hostname(), pid: spawnSync("true").pid, since: Date.now() };
    });

    it("is free to clear, once, when a pass took it here and its process has ended", async () => {
      noteIn().write(ended.since);
      assert.equal(await isGone({ ...ended, pid: process.pid }, noteIn(), {}), false);
      assert.equal(await isGone({ ...ended, host: "elsewhere" }, noteIn(), {}), false);
      assert.deepEqual([await isGone(ended, noteIn(), {}), await isGone(ended, noteIn(), {})], [true, false]);
    });

    const others: [string, () => void][] = [
      ["no pass has run here", () => undefined],
      ["a container that shares the home folder took it", () => noteIn("there").write(ended.since)],
      ["the pass here ran another stack", () => noteIn("here", "dev").write(ended.since)],
      ["it is newer than the pass here", () => (noteIn().write(ended.since), (ended.since += 5000))],
      ["it is older than the pass here", () => (noteIn().write(ended.since), (ended.since -= 5000))],
    ];
    for (const [when, arrange] of others) {
      it(`is kept when ${when}, though no process here has its id`, async () => {
        arrange();
        assert.equal(await isGone(ended, noteIn(), {}), false);
      });
    }
  });

  const pods: [string, string | Error | undefined, number, boolean][] = [
    ["own", "Failed", 1, true],
    ["own", undefined, 1, false],
    ["own", undefined, 11, true],
    ["own", "Running", 11, false],
    ["own", new Error("forbidden"), 11, false],
    ["another", undefined, 11, false],
    ["another", "Succeeded", 11, false],
  ];
  for (const [user, phase, minutes, expected] of pods) {
    it(`of a Reconciler's ${user} user, whose pod is ${phase ?? "not there"} after ${minutes} min, is ${expected ? "cleared" : "kept"}`, async () => {
      const env = { USER: "own", SEEDBED_RECONCILER_NAMESPACE: "ops", SEEDBED_RECONCILER_LIFETIME: "600" };
      const ask = async () => (phase instanceof Error ? Promise.reject(phase) : phase);
      const holder = { user, host: "fleet-1-abcde", pid: 1, since: Date.now() - minutes * 60_000 };
      assert.equal(await isGone(holder, new LockNote("prod"), env, ask), expected);
    });
  }
});

describe("Reconciler", () => {
  const repository = { url: "https://git.example.com/clusters.git", branch: "main" };
  const args = { namespace: "ops", repository, secrets: { environment: "pulumi", kubeconfig: "seeds", git: "git" } };
  const create = (change = {}, name = "fleet") =>
    capture("ops", () => new Reconciler(name, { ...args, ...change }, { provider: new k8s.Provider("home", {}) }));

  it("gives the repository's login to the checkout alone, and all others to the runner alone", async () => {
    const { spec } = (await create({ args: ["--stack=$(HOME)"] })).find(({ type }) => type.endsWith("CronJob"))
      .inputs as any;
    const { initContainers, containers } = spec.jobTemplate.spec.template.spec;
    const secretsOf = (container) =>
      ["git", "pulumi", "seeds"].filter((name) => JSON.stringify(container).includes(`"name":"${name}"`));
    assert.deepEqual([secretsOf(initContainers[0]), secretsOf(containers[0])], [["git"], ["pulumi", "seeds"]]);
    const [first, second] = [initContainers[0], containers[0]].map((one) => one.volumeMounts.map(({ name }) => name));
    assert.deepEqual(
      first.filter((name) => second.includes(name)),
      ["work"],
    );
    assert.deepEqual([spec.concurrencyPolicy, containers[0].args], ["Forbid", ["--stack=$$(HOME)"]]);
  });

  const refusals: [object, RegExp][] = [
    [{ url: "https://me:canary@git.example.com/a.git" }, /^reconciler\.repository\.url: (?!.*canary).*secrets\.git/],
    [{ revision: "a".repeat(40) }, /either revision or branch/],
    [{ branch: undefined, revision: "abc1234" }, /revision: .*all 40 digits/],
    [{ branch: "--upload-pack=x" }, /branch: .*is not a branch's name/],
    [{ path: "../a" }, /path: .*inside the repository/],
  ];
  for (const [change, message] of refusals)
    it(`refuses a repository with ${Object.keys(change)}`, () =>
      assert.rejects(create({ repository: { ...repository, ...change } }), { message }));
});
