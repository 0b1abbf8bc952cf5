import assert from "node:assert/strict";
import { differences, survey } from "../../agent/copy/survey";

describe("a rehearsal's report", () => {
  it("has only what differs: hidden kinds and fields, and new refusals", () => {
    const kind = (objects) => ({ served: { apiVersion: "v1" }, objects: new Map(Object.entries(objects)) });
    const found = (kinds, refusals): any => ({
      kinds: new Map(Object.entries(kinds)),
      refusals: new Map(refusals.map((id) => [id, "no"])),
    });
    const today = found(
      { pods: kind({ a: "spec\nspec.x\nspec.x.y", b: "spec" }), news: kind({ n: "" }), empties: kind({}) },
      ["job/a/old"],
    );
    const target = found({ pods: kind({ a: "spec", b: "spec\nspec.z" }) }, ["job/a/old", "job/a/new"]);
    assert.deepEqual(
      differences(today, target, "1.33").map(({ name, isWarning = false }) => [name, isWarning]),
      [
        ["field/pods/spec.x", false],
        ["kind/news", false],
        ["kind/empties", true],
        ["create/job/a/new", false],
      ],
    );
  });

  it("leaves out the trust bundle that Kubernetes publishes by itself, and names a user's", async () => {
    const groupVersion = "certificates.k8s.io/v1";
    const resource = { name: "clustertrustbundles", kind: "ClusterTrustBundle", verbs: ["list", "create"] };
    const answers = {
      "/apis": { groups: [{ versions: [{ groupVersion }] }] },
      [`/apis/${groupVersion}`]: { resources: [resource] },
    };
    async function findings(...names) {
      const each = () => names.map((name) => ({ metadata: { name } }));
      const today = await survey({ rest: { get: async (path) => answers[path], list: async () => [], each } } as any);
      return differences(today, { kinds: new Map(), refusals: new Map() }, "1.36").filter((one) => !one.isWarning);
    }
    const published = "kubernetes.io:kube-apiserver-serving:69839d16c18f85b804ef4bb9";
    assert.deepEqual(await findings(published), []);
    assert.match((await findings(published, "example.com:ca:1"))[0].message, /hides example.com:ca:1;/);
  });
});
