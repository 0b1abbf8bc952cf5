import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { encode, under } from "../../agent/etcd";
import { headOf } from "../../agent/history";
import { fileOf, manifestOf, nameAt, parseManifest, snapshotsIn } from "../../agent/layout";
import { LogKeeper } from "../../agent/log-keeper";
import { LogWriter } from "../../agent/log-writer";
import { restore } from "../../agent/restore";
import { takeSnapshot } from "../../agent/snapshot";
import { etcdProcesses } from "../support/etcd-processes";
import { memoryBucket } from "../support/memory-bucket";
import { eventually } from "../support/stack";

const FINGERPRINTS = ["key1:0"];
const keyOf = (number) => encode(Buffer.concat([Buffer.from("/registry/"), Buffer.of(number, 0xff)]));

/** Every key with its value and lease, and the revision at which that was so. */
async function contentsOf(etcd) {
  const { header, kvs = [] } = await etcd.call("kv/range", under("/registry/"));
  return { revision: Number(header.revision), keys: kvs.map(({ key, value, lease }) => ({ key, value, lease })) };
}

describe("the continuous log, with a real etcd", () => {
  let processes;
  before(async () => (processes = await etcdProcesses()));
  after(() => processes?.stop());

  /** An etcd whose writes are logged, with all that can go wrong. `past` has its contents after each write. */
  async function world() {
    const [member, bucket, past] = [await processes.started(), memoryBucket(), []];
    const etcd = member.api;
    let keeper, stopKeeper;
    const self = {
      ...{ etcd, bucket, past },
      start() {
        const stop = new AbortController();
        // Its own view of the bucket, so that a kill can keep it from storing what it still holds.
        let isDead = false;
        const view = { ...bucket, write: async (...args) => isDead || bucket.write(...args) };
        keeper = new LogKeeper(etcd, view as any, FINGERPRINTS, () => undefined, { tickMs: 20, flushMs: 50 });
        const running = keeper.run(stop.signal).catch(() => undefined);
        stopKeeper = () => ((isDead = true), stop.abort(), running);
      },
      kill: () => stopKeeper(),
      async settle() {
        for (const now = Date.now(); keeper.storedUntil < now; await sleep(20)) assert.ok(Date.now() < now + 30_000);
      },
      async write(success) {
        const began = Date.now();
        await etcd.call("kv/txn", { success });
        past.push({ began, acknowledged: Date.now(), ...(await contentsOf(etcd)) });
      },
      put: (number, value = "x") => self.write([{ request_put: { key: keyOf(number), value: encode(value) } }]),
      compact: async () => etcd.call("kv/compaction", { revision: (await contentsOf(etcd)).revision }).catch(String),
      async restartEtcd() {
        // The flag that spares tests the disk's delays would lose writes in a kill.
        await sleep(250);
        await member.kill();
        member.start({ flags: ["--heartbeat-interval=10", "--election-timeout=50"] });
        await eventually(() => contentsOf(etcd));
      },
      async restore(target) {
        let keys;
        const finish = async (restored) => void ({ keys } = await contentsOf(restored));
        const order = { target, fingerprints: FINGERPRINTS, folder: join(processes.folder(), "data"), finish };
        return { ...(await restore(bucket as any, { ...order, member: { name: "a", peerURL: member.peer } })), keys };
      },
      end: () => self.kill().then(member.kill),
    };
    self.start();
    await self.settle();
    await self.put(0);
    return self;
  }

  const key = fc.integer({ min: 0, max: 11 });
  const change = fc.record({
    key,
    value: fc.option(fc.uint8Array({ maxLength: 40 })),
    lease: fc.constantFrom(0, 0, 1, 2),
  });
  const step = fc.oneof(
    { weight: 12, arbitrary: fc.uniqueArray(change, { selector: (one) => one.key, minLength: 1, maxLength: 4 }) },
    {
      weight: 5,
      arbitrary: fc.constantFrom(
        "revoke",
        "wipe",
        "large",
        "snapshot",
        "down",
        "lossy",
        "up",
        "crash",
        "gap",
        "restart",
      ),
    },
  );

  async function take(logged, action) {
    const { etcd, bucket } = logged;
    const faults = {
      revoke: () => etcd.call("lease/revoke", { ID: 1 }).then(() => logged.write([]), String),
      wipe: () => logged.write([{ request_delete_range: { key: keyOf(3), range_end: keyOf(9) } }]),
      // Deleting or catching up on these makes etcd split its answer.
      large: () => logged.put(5, "y".repeat(900_000)).then(() => logged.put(6, "z".repeat(900_000))),
      snapshot: () => takeSnapshot(etcd, bucket, FINGERPRINTS).catch(String),
      down: () => (bucket.isDown = true),
      lossy: () => (bucket.losesAnswers = true),
      up: () => (bucket.isDown = bucket.losesAnswers = false),
      crash: () => logged.kill().then(logged.start),
      async gap() {
        await logged.kill();
        for (const number of [1, 2, 3]) await logged.put(number, "unseen");
        await logged.compact();
        logged.start();
      },
      restart: () => logged.restartEtcd(),
    };
    if (typeof action === "string") return faults[action]();
    for (const ID of [1, 2]) await etcd.call("lease/grant", { ID, TTL: 3600 }).catch(String);
    await logged.write(
      action.map(({ key: number, value, lease }) =>
        value
          ? { request_put: { key: keyOf(number), value: encode(value), lease } }
          : { request_delete_range: { key: keyOf(number) } },
      ),
    );
  }

  it("restores the live keys of a revision, for any writes, faults and moment, or refuses a gap", async () => {
    const outcomes = { restored: 0, refused: 0 };
    const property = fc.asyncProperty(
      fc.array(step, { minLength: 25, maxLength: 40 }),
      fc.array(fc.nat(), { minLength: 2, maxLength: 2 }),
      async (steps, moments) => {
        const logged = await world();
        try {
          for (const action of [...steps, "up"]) await Promise.all([take(logged, action), sleep(15)]);
          await logged.settle();
          const { past } = logged;
          assert.deepEqual((await logged.restore("latest")).keys, past.at(-1).keys);
          for (const moment of moments.map((index) => past[index % past.length].acknowledged + 5)) {
            const restored = await logged.restore(new Date(moment).toISOString()).catch((error) => {
              assert.match(error.message, /the log (has a gap|fell behind|ends)/);
            });
            outcomes[restored ? "restored" : "refused"]++;
            if (!restored) continue;
            const live = past.find(({ revision }) => revision === restored.revision);
            assert.deepEqual(restored.keys, live?.keys ?? []);
            assert.ok(!live || live.began <= moment, "it holds a write from after the moment");
            const missed = past.find(({ revision }) => revision > restored.revision);
            assert.ok(!missed || missed.acknowledged > moment - 5000, "it lacks a write from long before the moment");
          }
        } finally {
          await logged.end();
        }
      },
    );
    await fc.assert(property, { seed: 17, numRuns: Number(process.env.SEEDBED_TEST_RUNS ?? 6), endOnFailure: true });
    assert.ok(outcomes.restored > outcomes.refused, JSON.stringify(outcomes));
  });

  it("is exact while it runs, refuses a moment that it cannot place, and never crosses a gap in silence", async () => {
    const logged = await world();
    const moment = async () => (await sleep(100), new Date().toISOString());
    try {
      const early = await moment();
      await sleep(100).then(() => logged.put(1));
      await logged.settle();
      await logged.kill();
      await logged.put(2);
      await sleep(6500);
      const blind = await moment();
      logged.start();
      await logged.settle();
      assert.deepEqual((await logged.restore(early)).keys, logged.past[0].keys);
      await assert.rejects(logged.restore(blind), /the log fell behind, and cannot tell when the writes between/);

      const [first] = [...logged.bucket.objects].filter(([name]) => name.startsWith("log/"));
      logged.bucket.objects.set(first[0], first[1].subarray(0, -4));
      await assert.rejects(logged.restore(blind), /the log has a gap after/);
      assert.match((await logged.restore("latest")).warnings.join(), /the log has a gap after/);

      await take(logged, "gap");
      await logged.settle();
      assert.equal(snapshotsIn(await logged.bucket.list()).length, 2);
      const { keys, warnings } = await logged.restore("latest");
      assert.deepEqual([keys, warnings], [logged.past.at(-1).keys, []]);
    } finally {
      await logged.end();
    }
  });

  /** Runs `test` on a world of its own. */
  const logging = (test) => async () => {
    const logged = await world();
    await test(logged).finally(logged.end);
  };

  it(
    "names a snapshot for no later time than it was begun, even if that second is taken",
    logging(async ({ etcd, bucket }) => {
      for (const second of [0, 1, 2]) await bucket.write(`${nameAt(Date.now() + second * 1000)}.0.claim`, "");
      const { time, name, history } = await takeSnapshot(etcd, bucket, FINGERPRINTS);
      const { finished } = parseManifest(String(await bucket.read(manifestOf({ name, history }))));
      assert.ok(time <= finished, `${name} is ${time - finished} ms after its last write`);
    }),
  );

  it(
    "starts from the snapshot that the log follows, if one with a later name holds less",
    logging(async (logged) => {
      const { objects } = logged.bucket;
      const [early] = snapshotsIn(await logged.bucket.list());
      await take(logged, "gap");
      await logged.settle();
      await logged.put(4);
      await logged.settle();
      const late = { ...early, name: nameAt(Date.now() + 1000) };
      for (const objectOf of [fileOf, manifestOf]) objects.set(objectOf(late), objects.get(objectOf(early)));
      const { keys, warnings } = await logged.restore("latest");
      assert.deepEqual([keys, warnings], [logged.past.at(-1).keys, []]);
    }),
  );

  it(
    "refuses a moment whose writes a keeper had not caught up on when it was killed",
    logging(async (logged) => {
      await logged.settle();
      await logged.kill();
      for (const number of [1, 2]) await logged.put(number);
      // What is left by a keeper that was away for a minute, and stored only the first of the two writes.
      const [{ history }, { revision }] = [await headOf(logged.etcd), logged.past[1]];
      const writer = new LogWriter(logged.bucket, history, revision - 1);
      const changes = [{ key: keyOf(1), value: encode("x") }];
      writer.add({ revision, after: Date.now() - 60_000, time: Date.now(), changes });
      await writer.flush();
      const moment = new Date().toISOString();
      await assert.rejects(logged.restore(moment), /the log ends at/);
      logged.start();
      await logged.settle();
      await assert.rejects(logged.restore(moment), /the log fell behind/);
    }),
  );
});
