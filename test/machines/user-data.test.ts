import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { checkUserData } from "../../components/machines/pools/user-data";
import { fakeApi } from "../support/fake-api";

const SECRET = "/api/v1/namespaces/cloud-init-settings/secrets/web-default-kube-system-bootstrap-config";
const annotations = { note: "a<b & c>d", "checksum/user-data": "new", "9": "x", "10": "y" };
/** As Go's encoding/json writes the annotations above. */
const written = (checksum) =>
  String.raw`{"10":"y","9":"x","checksum/user-data":"${checksum}","note":"a\u003cb \u0026 c\u003ed"}`;
const secretFor = (checksum) => ({
  metadata: {
    annotations: { "k8c.io/mdannotations-hash": createHash("sha256").update(written(checksum)).digest("hex") },
  },
});

describe("before a pool grows to 3 machines", () => {
  for (const [title, replicas, secret, waits] of [
    ["it waits while the user data is that of earlier settings", 1, secretFor("old"), true],
    ["it goes on once that is rewritten", 1, secretFor("new"), false],
    ["it goes on without user data, for which machine-controller waits itself", 1, undefined, false],
    ["it goes on under a release that never rewrites it", 1, { metadata: { annotations: {} } }, false],
    ["it does not wait if it has them already", 3, secretFor("old"), false],
  ] as const) {
    it(title, async () => {
      const deployment = { metadata: { annotations }, spec: { replicas } };
      const api = fakeApi({ get: async (path) => (path === SECRET ? secret : deployment) });
      assert.equal((await checkUserData(api, "web-default", 3)) !== undefined, waits);
    });
  }
});
