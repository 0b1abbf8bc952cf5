import assert from "node:assert/strict";
import { named, podOf, renderShoot } from "../support/render";

describe("a shoot's place on the seed", () => {
  it("is the placement's nodes, for jobs too", async () => {
    const placement = { nodeSelector: { pool: "cp" }, tolerations: [{ key: "dedicated", operator: "Exists" }] };
    const { seed } = await renderShoot({ placement });
    for (const name of ["etcd", "etcd-defragment", "kube-apiserver", "kube-controller-manager", "kube-scheduler"]) {
      const { nodeSelector, tolerations } = podOf(seed, name).spec;
      assert.deepEqual({ nodeSelector, tolerations }, placement);
    }
  });

  it("asks for AWS's readiness gate only where the load balancer targets pods", async () => {
    const labelFor = async (type) => {
      const annotations = { "service.beta.kubernetes.io/aws-load-balancer-nlb-target-type": type };
      const { seed } = await renderShoot({ workerless: true, endpoint: { annotations } });
      return named(seed, "Namespace", "shoot--prod--web")[0].metadata.labels["elbv2.k8s.aws/pod-readiness-gate-inject"];
    };
    assert.deepEqual([await labelFor("ip"), await labelFor("instance")], ["enabled", undefined]);
  });
});
