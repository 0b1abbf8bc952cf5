import assert from "node:assert/strict";
import fc from "fast-check";
import { nameAt, segmentName, snapshotsIn } from "../../agent/layout";
import { keptBy, prune } from "../../agent/retention";
import { memoryBucket } from "../support/memory-bucket";

const HOUR = 3_600_000;
/** A Wednesday. */
const NOW = Date.parse("2026-12-02T12:00:00Z");
const hoursAgo = (hours) => ({ name: nameAt(NOW - hours * HOUR), time: NOW - hours * HOUR });

describe("retention", () => {
  it("keeps the newest of each hour, day, week and month, while it prunes after every snapshot", () => {
    let kept = [];
    for (let hours = 24 * 70; hours >= 0; hours--)
      kept = keptBy({ last: 2, hourly: 3, daily: 3, weekly: 2, monthly: 3 }, [hoursAgo(hours), ...kept]);
    assert.deepEqual(
      kept.map(({ name }) => name.slice(5, 13)),
      ["12-02T12", "12-02T11", "12-02T10", "12-01T23", "11-30T23", "11-29T23", "10-31T23"],
    );
  });

  it("never drops the newest, and keeps no more than its tiers add up to", () => {
    const count = fc.nat(4);
    const tiers = fc.record({ last: count, hourly: count, daily: count, weekly: count, monthly: count });
    const property = fc.property(tiers, fc.uniqueArray(fc.nat(5000), { minLength: 1 }), (keep, ages) => {
      const all = ages.sort((a, b) => a - b).map(hoursAgo);
      const kept = keptBy(keep, all);
      assert.deepEqual(kept.slice(0, keep.last || 1), all.slice(0, keep.last || 1));
      assert.ok(kept.length <= (Object.values(keep).reduce((sum, tier) => sum + tier) || 1));
    });
    fc.assert(property, { seed: 17 });
  });

  it("spares the pinned snapshot, other histories, and the log since the oldest recent snapshot", async () => {
    const bucket = memoryBucket();
    for (const [hours, history] of [
      [0, "a"],
      [1, "a"],
      [2, "a"],
      [3, "a"],
      [4, "b"],
      [30, "a"],
    ] as const) {
      const { name, time } = hoursAgo(hours);
      const segment = `log/${history}/${segmentName({ first: 1, last: 2, time })}`;
      for (const object of [`${name}.db`, `${name}.${history}.manifest`, segment]) await bucket.write(object, "x");
    }
    const settings = { keep: { last: 2, daily: 2 }, pinned: hoursAgo(3).name };
    const deleted = await prune(
      bucket as any,
      snapshotsIn(await bucket.list()),
      { ...hoursAgo(0), history: "a" },
      settings,
    );
    assert.deepEqual(deleted, [hoursAgo(2).name]);
    const counts = await Promise.all(["", "log/a", "log/b"].map(async (folder) => (await bucket.list(folder)).length));
    assert.deepEqual(counts, [10, 2, 1]);
  });
});
