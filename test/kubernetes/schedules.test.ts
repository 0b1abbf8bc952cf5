import assert from "node:assert/strict";
import { join } from "node:path";
import fc from "fast-check";
import { isAsleepAt, nextChange, opening } from "../../components/kubernetes/schedules";
import { writeFiles } from "../support/files";
import { assertLines, shootLines } from "../support/problems";
import { one } from "../support/render";
import { ROOT, run } from "../support/stack";

const OFFICE = { sleep: "0 20 * * 1-5", wake: "0 7 * * 1-5", timeZone: "Europe/Berlin" };
const NIGHT = { sleep: "30 2 * * *", wake: "0 6 * * *", timeZone: "Europe/Berlin" };

describe("a schedule", () => {
  const cases: [string, object[], string, boolean][] = [
    ["just before it is due", [OFFICE], "2026-12-01T18:59:59.999Z", false],
    ["at the very second", [OFFICE], "2026-12-01T19:00:00Z", true],
    ["an hour earlier in summer", [OFFICE], "2026-07-01T18:00:00Z", true],
    ["days after the last event", [OFFICE], "2026-12-06T12:00:00Z", true],
    ["on the Monday after clocks went forward", [OFFICE], "2027-03-29T05:00:00Z", false],
    ["at a time that the change of clocks skips", [NIGHT], "2027-03-28T01:30:00Z", true],
    ["between a time and its repeat", [NIGHT], "2026-10-25T01:10:00Z", true],
    [
      "when another wakes it on Saturdays",
      [OFFICE, { wake: "0 9 * * 6", timeZone: "UTC" }],
      "2026-12-05T10:00:00Z",
      false,
    ],
    [
      "when both events come at once",
      [OFFICE, { ...OFFICE, sleep: undefined, wake: "0 20 * * 2" }],
      "2026-12-01T19:00:00Z",
      false,
    ],
  ];
  for (const [when, schedules, time, expected] of cases)
    it(`has the shoot ${expected ? "asleep" : "awake"} ${when}`, () =>
      assert.equal(isAsleepAt(schedules as any, new Date(time)), expected));

  it("agrees with the wall clock, and names the next change, at any time of the year", () => {
    const clock = new Intl.DateTimeFormat("en", {
      timeZone: "Europe/Berlin",
      weekday: "short",
      hour: "numeric",
      hourCycle: "h23",
    });
    const byHand = (time) => {
      const [, day, hour] = /(\w+),? (\d+)/.exec(clock.format(time));
      return day.startsWith("S") || Number(hour) < 7 || Number(hour) >= 20;
    };
    fc.assert(
      fc.property(
        fc.date({ min: new Date("2026-01-01"), max: new Date("2027-01-01"), noInvalidDate: true }),
        (time) => {
          const { hibernated, at } = nextChange([OFFICE], time);
          assert.equal(isAsleepAt([OFFICE], time), byHand(time));
          assert.deepEqual([at > time, byHand(at), byHand(new Date(+at - 1))], [true, hibernated, byHand(time)]);
        },
      ),
      { seed: 20261230, numRuns: 200 },
    );
  });

  it("has a window open from its start, for its duration", () => {
    const window = { start: "0 3 * * *", duration: "2h", timeZone: "Europe/Berlin" };
    assert.deepEqual(
      ["01:59", "02:00", "03:59", "04:00"].map((time) => opening(window, new Date(`2026-12-01T${time}Z`)).getUTCDate()),
      [1, 1, 1, 2],
    );
  });

  const refusals: [object, RegExp][] = [
    [{ sleep: "0 0 20 * * 1-5" }, /sleep: .*is not a cron schedule/],
    [{ sleep: "0 0 30 2 *" }, /sleep: .*that ever comes/],
    [{ wake: "07:00" }, /wake: .*is not a cron schedule/],
    [{ timeZone: "Berlin" }, /timeZone: .*is not a time zone/],
    [{ wake: undefined }, /schedules: need both a sleep and a wake/],
    [{ wake: OFFICE.sleep }, /sleeps and wakes at the same times/],
  ];
  for (const [change, expected] of refusals)
    it(`is refused with ${Object.entries(change)}`, () =>
      assertLines(shootLines({ hibernation: { schedules: [{ ...OFFICE, ...change }] } }), expected));

  it("is rendered only with --at, and gives way to hibernated", async () => {
    const shoot = { version: "1.34.3", workerless: true, hibernation: { schedules: [OFFICE] } };
    const folder = writeFiles({ "a.yaml": { shoots: { a: shoot, b: { ...shoot, hibernated: false } } } });
    const render = (...flags) =>
      run("node", [join(ROOT, "bin/seedbed.js"), "render", "a.yaml", "--json", ...flags], { cwd: folder });
    const replicas = ({ stdout }) =>
      ["a", "b"].map((name) => {
        const own = JSON.parse(stdout).seed.filter(({ metadata }) => metadata.namespace === `shoot--dev--${name}`);
        return one(own, "StatefulSet", "etcd").spec.replicas;
      });
    assert.deepEqual(replicas(await render()), [1, 1]);
    assert.deepEqual(replicas(await render("--at", "2026-12-01T23:00+01:00")), [0, 1]);
    assert.equal((await render("--at", "2026-12-01 23:00")).code, 2);
  });
});
