import assert from "node:assert/strict";
import { passOver, renewOnly } from "../../cli/reconcile/pass";
import { secretsProviderOf } from "../../cli/reconcile/stand-in";
import { conceal } from "../../cli/state";
import { sealName } from "../../components/summary/seal";
import { fakeApi } from "../support/fake-api";

const STASH = "pulumi:index:Stash";
const SHOOT = "urn:pulumi:prod::seedbed::seedbed:index:Shoot::web";
const resource = (type, name, inputs = {}, within = ""): any => {
  return {
    type,
    urn: `urn:pulumi:prod::seedbed::seedbed:index:Shoot$${within}${type}::${name}`,
    parent: SHOOT,
    inputs,
  };
};
const step = (op, { type, urn, inputs }, ...paths): any => {
  const detailedDiff = Object.fromEntries(paths.map((path) => [path, {}]));
  return { op, type, urn, old: { urn, inputs }, new: { urn, inputs }, detailedDiff };
};

const CERTIFICATE = resource(STASH, "web/certificate/etcd-server");
const SECRET = resource("kubernetes:core/v1:Secret", "web/etcd");
const ETCD = resource("kubernetes:apps/v1:StatefulSet", "web/etcd", { metadata: {}, spec: {} });
const POLICY = resource("kubernetes:networking.k8s.io/v1:NetworkPolicy", "web/deny");
const SHOP = resource("kubernetes:core/v1:Namespace", "web/manifests/shop", {}, "seedbed:index:OptionalAddons$");
const PROGRESS = { ...resource("seedbed:index:Progress", "web"), dependencies: [SHOP.urn] };
const ROLLS = step("update", ETCD, 'spec.template.metadata.annotations["checksum/secret-etcd"]');
const RENEWAL = [step("replace", CERTIFICATE), step("update", SECRET), ROLLS];
const urns = (steps) => steps.map(({ urn }) => urn);
const inHours = (hours) => ({
  start: `0 ${(new Date().getUTCHours() + hours) % 24} * * *`,
  duration: "1h",
  timeZone: "UTC",
});

/** The certificates last 1000 hours. `config` is the preview of the stack's config, and `recorded` that of a renewal. */
function world({ hoursLeft = 400, config = {}, recorded = RENEWAL, maintenance, isRecorded = true, update }: any) {
  const settings = conceal(JSON.stringify({ spec: { certificates: { validity: "1000h" } } }));
  const expires = new Date(Date.now() + hoursLeft * 3_600_000).toISOString();
  const resources = [
    { urn: SHOOT, type: "seedbed:index:Shoot" },
    resource(STASH, "web/record", { input: { namespace: "ns", maintenance } }),
    resource(STASH, sealName("web"), { input: { expires } }),
    ...(isRecorded ? [resource(STASH, "web/settings", { input: settings })] : []),
    ...[CERTIFICATE, SECRET, ETCD, POLICY, SHOP, PROGRESS],
  ];
  const [previews, ups] = [[], []];
  const result = (one) => ({ steps: [], notices: [], errors: [], breaksPolicy: false, ...one });
  const runner = {
    state: async () => ({ deployment: { resources } }),
    preview: async (options) => (previews.push(options), result(options.renews ? { steps: recorded } : config)),
    up: async (options) => (
      ups.push({ ...options, included: urns(recorded).filter((urn) => !options.exclude.includes(urn)) }),
      result(update)
    ),
  };
  const connect = async () => fakeApi({ get: async () => undefined, send: async () => undefined });
  return { previews, ups, settings: { runner, connect, dryRun: false, report() {} } as any };
}

describe("a renewal that the run of the config does not make", () => {
  const SKIPPED = { result: "skipped", changes: 0, notes: [], exitStatus: 0 } as const;
  const deleting = step("delete", SHOP);
  const spared = urns([resource(STASH, "web/settings"), SHOP, PROGRESS]);
  const reasons: [string, object][] = [
    ["the shoot waits for a person", { steps: [...RENEWAL, deleting] }],
    ["what waits has a new resource", { steps: [...RENEWAL, deleting, step("create", resource(STASH, "web/new"))] }],
    ["the config is refused", { errors: ["shoots.other.version: is a downgrade"] }],
    ["the config breaks a policy", { errors: ["policy a"], breaksPolicy: true }],
  ];
  for (const [reason, config] of reasons) {
    it(`is made alone when ${reason}`, async () => {
      const { ups, previews, settings } = world({ config, recorded: [...RENEWAL, step("update", POLICY)] });
      const { notes, exitStatus } = await passOver(settings);
      assert.deepEqual(
        ups.map(({ renews, included, refresh }) => [renews, included, refresh]),
        [["web", urns(RENEWAL), false]],
      );
      assert.deepEqual(previews.at(-1).exclude, spared);
      assert.deepEqual(ups[0].exclude, [...spared, POLICY.urn]);
      assert.match(notes.at(-1), /^renewed the certificates of web/);
      assert.notEqual(exitStatus, 0);
    });
  }

  const newer = [
    ...RENEWAL.slice(0, 2),
    step("update", ETCD, "spec.template.spec.containers[0].image"),
    step("create", POLICY),
  ];
  const restore = step("update", resource(STASH, "web/operation/restore", { input: { does: "restores it" } }));
  const cases: [string, object, object[] | undefined, number, RegExp?][] = [
    ["is made after a failed wave", {}, RENEWAL, 0, /^renewed/],
    ["is not made early", { hoursLeft: 600 }, undefined, 0],
    ["waits for a window that is near", { maintenance: inHours(12) }, undefined, 0],
    ["does not wait for one that is too far", { maintenance: inHours(12), hoursLeft: 20 }, RENEWAL, 0, /^renewed/],
    ["is finished after a run that only stored the certificates", { recorded: [ROLLS] }, [ROLLS], 0, /^renewed/],
    ["does not bring a newer Seedbed's changes", { recorded: newer }, undefined, 1, /also change web\/etcd, web\/deny/],
    ["brings them rather than expire", { recorded: newer, hoursLeft: 90 }, newer, 0, /^renewed/],
    ["never restores", { recorded: [...RENEWAL, restore], hoursLeft: 90 }, undefined, 1, /the run restores it/],
    [
      "creates nothing beside the shoot",
      { recorded: [...RENEWAL, step("create", resource(STASH, "other/record"))] },
      undefined,
      1,
      /creates other/,
    ],
    ["calls for a person without a record", { isRecorded: false }, undefined, 1, /no run has recorded its settings/],
    ["reports its failure", { update: { errors: ["etcd crashes"] } }, RENEWAL, 3, /not renewed: etcd crashes/],
  ];
  for (const [what, given, targets, status, note = /^$/] of cases) {
    it(what, async () => {
      const { ups, settings } = world(given);
      const { result, exitStatus, notes } = await renewOnly(SKIPPED, settings);
      assert.deepEqual([result, exitStatus, ups[0]?.included], ["skipped", status, targets && urns(targets)]);
      assert.match(notes.join(), note);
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
