import assert from "node:assert/strict";
import { parse } from "yaml";
import { createAuthority, unlessExpired } from "../../components/pki/certificates";
import { renderShoot, secretData } from "../support/render";

const generations = (text, what) =>
  [...text.matchAll(new RegExp(`${what} (\\d)`, "g"))].map((match) => Number(match[1]));

describe("a shoot's keys during rotation", () => {
  for (const [phase, trusted, clients, servers, encryption] of [
    ["prepare", [1, 2], [2], [1], ["key1", "key2"]],
    ["activate", [1, 2], [2], [2], ["key2", "key1"]],
    ["complete", [2], [2], [2], ["key2"]],
  ] as const) {
    it(`in phase ${phase} trust generations ${trusted}, with clients on ${clients} and servers on ${servers}`, async () => {
      const step = { generation: 2, phase };
      const { seed } = await renderShoot({
        workerless: true,
        rotation: { authorities: step, serviceAccountKey: step, encryptionKey: step },
      });
      const api = secretData(seed, "kube-apiserver");
      assert.deepEqual(generations(api["client-ca.crt"], "authority client"), trusted);
      assert.deepEqual(generations(secretData(seed, "ca")["ca.crt"], "authority cluster"), trusted);
      assert.deepEqual(generations(api["service-account.pub"], "key"), trusted);
      assert.deepEqual(generations(api["etcd-client.crt"], "authority etcd"), clients);
      assert.deepEqual(generations(secretData(seed, "ca-client")["ca.key"], "authority client"), clients);
      assert.deepEqual(generations(api["server.crt"], "authority cluster"), servers);
      assert.deepEqual(generations(api["service-account.key"], "key"), servers);
      assert.deepEqual(
        parse(api["encryption.yaml"]).resources[0].providers[0].secretbox.keys.map(({ name }) => name),
        encryption,
      );
    });
  }
});

describe("an authority that has expired", () => {
  it("leaves the signing to its successor at once", async () => {
    const [expired, valid, successor] = [
      await createAuthority("a", new Date(2001, 0)),
      await createAuthority("b"),
      await createAuthority("c"),
    ];
    assert.deepEqual([unlessExpired(expired, successor), unlessExpired(valid, successor)], [successor, valid]);
  });
});
