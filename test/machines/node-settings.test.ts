import assert from "node:assert/strict";
import { describeNewSettings, machinesBehind, retireSettings } from "../../components/machines/pools/node-settings";
import { fakeApi } from "../support/fake-api";

const [SETTINGS, USER_DATA] = ["seedbed.io/node-settings", "checksum/user-data"];
const checksums = (settings, userData = settings) => ({ [SETTINGS]: settings, [USER_DATA]: userData });

/** A pool `web-default` beside a MachineDeployment of the user's own. */
function shootWith(annotations) {
  const labels = { "seedbed.io/pool": "default" };
  const pool = { metadata: { name: "web-default", labels, annotations } };
  const machines: any[] = [{ metadata: { name: "mine-1" } }];
  const deleted = [];
  const api = fakeApi({
    list: async (path) => (path.endsWith("/machines") ? machines : [pool, { metadata: { name: "mine" } }]),
    async send(method, path, body) {
      const name = path.split("/").at(-1);
      if (method === "DELETE") return deleted.push(name);
      Object.assign(machines.find(({ metadata }) => metadata.name === name).metadata, body.metadata);
    },
  });
  return {
    api,
    deleted,
    boot: (name, more = {}) => machines.push({ metadata: { name, labels, ...more } }),
    async up(wanted) {
      await retireSettings(api, { "web-default": wanted });
      pool.metadata.annotations = wanted;
    },
    behind: async () => (await machinesBehind(api))?.match(/: (.*?)\. /)[1],
  };
}

describe("machines and new node settings", () => {
  it("names those that booted with other settings than today's, through a change and its undoing", async () => {
    const shoot = shootWith(checksums("a"));
    shoot.boot("first");
    shoot.boot("leaving", { deletionTimestamp: "2026-01-01T00:00:00Z" });
    assert.equal(await shoot.behind(), undefined);
    await shoot.up(checksums("b"));
    shoot.boot("second");
    assert.equal(await shoot.behind(), "first");
    await shoot.up(checksums("a"));
    assert.equal(await shoot.behind(), "second");
  });

  it("withdraws the old user data, which an older operating-system-manager would keep", async () => {
    const shoot = shootWith(checksums("a"));
    await shoot.up(checksums("b"));
    assert.deepEqual(shoot.deleted, [
      "web-default-kube-system-config",
      "web-default-kube-system-provisioning-config",
      "web-default-kube-system-bootstrap-config",
      "kube-system-web-default-kubelet-bootstrap-config",
    ]);
  });

  for (const [title, before, wanted, isNew] of [
    ["the same settings", checksums("a"), checksums("a"), false],
    ["the end of a CA's rotation", checksums("a", "two CAs"), checksums("a", "one CA"), false],
    ["a pool from before the checksum", { [USER_DATA]: "x" }, checksums("a", "x"), false],
    ["new settings for such a pool", { [USER_DATA]: "x" }, checksums("a", "y"), true],
    ["new settings", checksums("a"), checksums("b"), true],
  ] as const) {
    it(`takes ${title} for ${isNew ? "a" : "no"} change, in the preview as in the run`, async () => {
      const shoot = shootWith(before);
      shoot.boot("first");
      assert.equal(
        await describeNewSettings(shoot.api, { "web-default": wanted }),
        isNew ? "has the user data of web-default written again, which does not reach the running first" : undefined,
      );
      await shoot.up(wanted);
      assert.deepEqual([await shoot.behind(), shoot.deleted.length > 0], [isNew ? "first" : undefined, isNew]);
    });
  }
});
