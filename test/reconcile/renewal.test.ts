import assert from "node:assert/strict";
import { passOver, renewOnly } from "../../cli/reconcile/pass";
import { secretsProviderOf } from "../../cli/reconcile/stand-in";
import { conceal } from "../../components/runtime/stored";
import { sealName } from "../../components/summary/seal";
import { fakeApi } from "../support/fake-api";

const STASH = "pulumi:index:Stash";
const SHOOT = "urn:pulumi:prod::seedbed::seedbed:index:Shoot::web";
const stash = (name, input = {}): any => {
  const urn = `urn:pulumi:prod::seedbed::seedbed:index:Shoot$${STASH}::${name}`;
  return { type: STASH, urn, parent: SHOOT, op: "update", outputs: { input }, new: { inputs: { input } } };
};
const RENEWAL = [stash("web/certificate/etcd-server")];
const CLOSED = { start: `0 ${(new Date().getUTCHours() + 12) % 24} * * *`, duration: "1h", timeZone: "UTC" };

/** The certificates last 1000 hours. `config` is the preview of the stack's config, and `recorded` that of a renewal. */
function world({ hoursLeft = 300, config = {}, recorded = { steps: RENEWAL }, maintenance, update }: any) {
  const settings = conceal(JSON.stringify({ spec: { certificates: { validity: "1000h" } } }));
  const resources = [
    { urn: SHOOT, type: "seedbed:index:Shoot" },
    stash("web/record", { format: 3, intent: { namespace: "ns", mode: "awake", maintenance }, settings }),
    stash(sealName("web"), { expires: new Date(Date.now() + hoursLeft * 3_600_000).toISOString() }),
  ];
  const [previews, ups] = [[], []];
  const result = (one) => ({ steps: [], notices: [], errors: [], breaksPolicy: false, ...one });
  const runner = {
    state: async () => ({ deployment: { resources } }),
    preview: async (options) => (previews.push(options), result(options.ignoresConfig ? recorded : config)),
    up: async (options) => (ups.push(options), result(update)),
  };
  const connect = async () => fakeApi({ get: async () => undefined, send: async () => undefined });
  return { previews, ups, settings: { runner, connect, dryRun: false, report() {} } as any };
}

describe("a renewal where the stack cannot be run", () => {
  const SKIPPED = { result: "skipped", changed: [], notes: [], exitStatus: 0 } as const;
  const restore = { steps: [stash("web/operation/restore", { does: "restores it" })] };

  const reasons: [string, object][] = [
    ["the whole stack waits for a person", restore],
    ["the config is refused", { errors: ["shoots.other.version: is a downgrade"] }],
    ["the config breaks a policy", { errors: ["policy a"], breaksPolicy: true }],
  ];
  for (const [reason, config] of reasons) {
    it(`is made when ${reason}`, async () => {
      const { ups, settings } = world({ config });
      const { notes, changed, exitStatus } = await passOver(settings);
      assert.deepEqual(
        ups.map(({ held, ignoresConfig, refresh }) => [held, ignoresConfig, refresh]),
        [[["web"], true, false]],
      );
      assert.match(notes.at(-1), /^renewed the certificates of web/);
      assert.deepEqual([changed, exitStatus > 0], [["Stash web/certificate/etcd-server"], true]);
    });
  }

  const cases: [string, object, string[] | undefined, number, RegExp?][] = [
    ["is made after a failed wave", {}, [], 0, /^renewed/],
    ["is not made early", { hoursLeft: 400 }, undefined, 0],
    ["waits for no window, and restarts no etcd outside it", { maintenance: CLOSED }, ["web"], 0, /^renewed/],
    ["never restores", { recorded: restore }, undefined, 1, /the run restores it/],
    [
      "reports a preview that fails",
      { recorded: { errors: ["no settings"] } },
      undefined,
      3,
      /not renewed: no settings/,
    ],
    ["reports its failure", { update: { errors: ["etcd crashes"] } }, [], 3, /not renewed: etcd crashes/],
  ];
  for (const [what, given, frozen, status, note = /^$/] of cases) {
    it(what, async () => {
      const { ups, settings } = world(given);
      const { result, exitStatus, notes } = await renewOnly(SKIPPED, settings);
      assert.deepEqual([result, exitStatus, ups[0]?.frozen], ["skipped", status, frozen]);
      assert.match(notes.join(), note);
    });
  }

  const provider = (op) => ({
    op,
    type: "pulumi:providers:kubernetes",
    urn: "urn:pulumi:prod::seedbed::seedbed:index:Seed$pulumi:providers:kubernetes::seed/seed",
  });
  for (const [when, withOthers, held] of [
    ["the seed's provider is unchanged", { steps: [provider("same")] }, ["web"]],
    ["the other fails the preview", { steps: [provider("update")], errors: ["shoots.other: lost"] }, ["web"]],
    ["the seed's provider has changed", { steps: [provider("update")] }, ["web", "other"]],
  ] as any) {
    it(`beside another shoot, declares ${held.join(" and ")} if ${when}`, async () => {
      const { ups, settings } = world({});
      const { preview, state } = settings.runner;
      const { resources } = (await state()).deployment;
      const parent = SHOOT.replace(/web$/, "other");
      const record = { ...stash("other/record", resources[1].outputs.input), parent };
      resources.push({ urn: parent, type: "seedbed:index:Shoot" }, record);
      settings.runner.preview = async (options) => ({
        ...(await preview(options)),
        ...(options.held[1] && withOthers),
      });
      await renewOnly(SKIPPED, settings);
      assert.deepEqual(
        ups.map((one) => [one.held, one.target.some((pattern) => pattern.includes("providers"))]),
        [[held, held.length > 1]],
      );
    });
  }

  it("is not made over a state that changed during its preview", async () => {
    const { ups, previews, settings } = world({});
    const { deployment } = await settings.runner.state();
    settings.runner.state = async () => ({ deployment: { ...deployment, manifest: { time: `t${previews.length}` } } });
    assert.deepEqual([(await renewOnly(SKIPPED, settings)).exitStatus, ups], [3, []]);
  });

  it("is only named in a dry run", async () => {
    const { ups, settings } = world({});
    const { notes, exitStatus } = await renewOnly(SKIPPED, { ...settings, dryRun: true });
    assert.deepEqual([ups, exitStatus, /^would renew/.test(notes[0])], [[], 1, true]);
  });

  it("keeps a key service when it stands in for the stack's file", () => {
    const state = { url: "awskms://alias/a", encryptedkey: "AQID" };
    assert.deepEqual(secretsProviderOf({ deployment: { secrets_providers: { type: "cloud", state } } }), {
      secretsprovider: "awskms://alias/a",
      encryptedkey: "AQID",
    });
  });
});
