import assert from "node:assert/strict";
import { parseStack } from "../../components";
import { questionsOf } from "../../components/guards";

describe("editors in a namespace that admits privileged pods", () => {
  const labelled = (level) => ({
    metadata: { name: "default", labels: { "pod-security.kubernetes.io/enforce": level } },
  });
  function refusals(shoot, namespaces = undefined) {
    const web = { version: "1.34.3", workerless: true, access: { editors: { groups: ["a"] } }, ...shoot };
    const spec = parseStack({ seed: {}, shoots: { web } }, "prod").spec.shoots.web;
    const observed = { uid: namespaces && "uid", record: {}, deployments: [] };
    const questions = questionsOf({
      spec,
      step: {},
      intent: { mode: "awake", rotation: spec.rotation },
      observed,
    } as any);
    return questions.flatMap((one) => (namespaces ? one.answer({ namespaces } as any) : one.silence(""))).length;
  }

  it("are refused before the run's first write, unless the config or the shoot labels it", () => {
    const open = { allowPrivilegedContainers: true };
    const manifests = [{ apiVersion: "v1", kind: "Namespace", ...labelled("baseline") }];
    assert.deepEqual([refusals(open), refusals(open, []), refusals({}, [labelled("privileged")])], [1, 1, 1]);
    assert.equal(refusals({ podSecurity: { exemptNamespaces: ["default"] } }, [labelled("baseline")]), 1);
    assert.deepEqual(
      [refusals({}), refusals(open, [labelled("baseline")]), refusals({ ...open, addons: { manifests } })],
      [0, 0, 0],
    );
  });
});
