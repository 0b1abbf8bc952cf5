import assert from "node:assert/strict";
import { versionsOf } from "../../components/kubernetes/kinds";

describe("the versions that an object may have been deployed in", () => {
  const of = (apiVersion, kind) => versionsOf({ apiVersion, kind });

  it("are the served ones for a stable kind", () =>
    assert.deepEqual([of("v1", "ConfigMap"), of("autoscaling/v2", "HorizontalPodAutoscaler")], [["v1"], ["v2", "v1"]]));

  it("include betas for a custom kind, whatever its name, and for one that had a beta since 1.30", () => {
    for (const [apiVersion, kind] of [
      ["serving.knative.dev/v1", "Service"],
      ["flowcontrol.apiserver.k8s.io/v1", "FlowSchema"],
      ["admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy"],
    ])
      assert.ok(of(apiVersion, kind).includes("v1beta3"), kind);
  });
});
