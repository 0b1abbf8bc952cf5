import assert from "node:assert/strict";
import { generateX25519Identity, identityToRecipient } from "age-encryption";
import { missingFrom, objectionToTakeOver } from "../../cli/recover-checks";
import { holdsKeysOf, withRecovered } from "../../cli/recovered-state";
import { encryptionFile } from "../../components/control-plane/api-server/files";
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

  const claims: [string, object, RegExp?][] = [
    ["a shoot that is on the seed", { isOnSeed: true }, /is on the seed.*Nothing was changed.\nFor a drill/],
    ["one that is on the seed, named by its namespace", { isOnSeed: true, takeOver: "ns" }],
    ["one that is on the seed, named wrongly", { isOnSeed: true, takeOver: "web" }, /^--take-over: "web" is not/],
    [
      "one that is on the seed that it was moved to",
      { isOnSeed: true, lastSeed: "b", movedFrom: "b" },
      /is on the seed/,
    ],
    ["one that its own seed has lost", {}],
    ["one that may run on another seed", { lastSeed: "b" }, /may still run there/],
    ["one from the seed that seed.movedFrom names", { lastSeed: "b", movedFrom: "b" }],
    ["one from another seed, named by its namespace", { lastSeed: "b", takeOver: "ns" }],
  ];
  for (const [what, claim, expected] of claims) {
    it(`${expected ? "refuses" : "takes"} ${what}`, () => {
      const objection = objectionToTakeOver({ namespace: "ns", isOnSeed: false, seed: "a", lastSeed: "a", ...claim });
      assert.match(objection ?? "", expected ?? /^$/);
    });
  }

  it("finds that a copy is older than a rotation", () => {
    const running = (...secrets) => ({
      "encryption.yaml": btoa(encryptionFile(secrets.map((secret, index) => ({ name: `key${index + 1}`, secret })))),
    });
    assert.deepEqual(missingFrom({ keys }, running("hunter2")), []);
    assert.deepEqual(missingFrom({ keys }, running("hunter2", "newer")), ["encryptionKey"]);
  });

  it("has a copy of the keys that each recipient can open, and nobody else", async () => {
    const [one, two, stranger] = await Promise.all([1, 2, 3].map(generateX25519Identity));
    const sealed = await sealKeyCopy(recovery, await Promise.all([one, two].map(identityToRecipient)));
    assert.match(sealed, /^-----BEGIN AGE ENCRYPTED FILE-----/);
    assert.deepEqual((await openKeyCopy(sealed, [stranger, two])).keys, keys);
    await assert.rejects(openKeyCopy(sealed, [stranger]), /no identity matched/);
  });
});
