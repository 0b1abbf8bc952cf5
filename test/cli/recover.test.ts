import assert from "node:assert/strict";
import { generateX25519Identity, identityToRecipient } from "age-encryption";
import { holdsKeysOf, withRecovered } from "../../cli/recovered-state";
import { openKeyCopy, sealKeyCopy } from "../../components/lifecycle/backup/key-copy";
import { readState } from "../support/stored-state";

describe("recovering a lost state", () => {
  const { resources: stored } = readState("e440007-running.json.gz").state.deployment;
  const keys = {
    "authorities/1": {},
    "encryption-key/1": "hunter2",
    "service-account-key/1": {},
    "checksum-salt": "s",
  };
  const recovery: any = { project: "seedbed", stack: "stored", shoot: "web", keys, intent: {}, seed: "uid" };

  it("names each resource as a real run does, after its parent", () => {
    const recovered = withRecovered([], recovery);
    const unknown = recovered.filter(
      ({ urn, parent }) => !stored.some((one) => one.urn === urn && one.parent === parent),
    );
    // Format 1 had no revision, and kept no record of the namespace before it was made.
    assert.deepEqual(
      unknown.map(({ urn }) => urn.split("::")[3]).filter((name) => name !== "web/namespace"),
      ["web/revision"],
    );
    const indexOf = (urn) => recovered.findIndex((one) => one.urn === urn);
    assert.ok(recovered.every(({ urn, parent }) => indexOf(parent) < indexOf(urn)));
  });

  it("leaves the other shoots of a stack as they are", () => {
    assert.deepEqual([holdsKeysOf(stored, "web"), holdsKeysOf(stored, "we")], [true, false]);
    const recovered = withRecovered(stored, { ...recovery, shoot: "shop" });
    const changed = stored.filter((resource, index) => recovered[index] !== resource);
    assert.deepEqual(
      changed.map(({ urn }) => urn.split("::")[3]),
      ["seed/identity"],
    );
  });

  it("has a copy of the keys that each recipient can open, and nobody else", async () => {
    const [one, two, stranger] = await Promise.all([1, 2, 3].map(generateX25519Identity));
    const sealed = await sealKeyCopy(recovery, await Promise.all([one, two].map(identityToRecipient)));
    assert.match(sealed, /^-----BEGIN AGE ENCRYPTED FILE-----/);
    assert.deepEqual((await openKeyCopy(sealed, [stranger, two])).keys, keys);
    await assert.rejects(openKeyCopy(sealed, [stranger]), /no identity matched/);
  });
});
