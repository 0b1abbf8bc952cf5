import assert from "node:assert/strict";
import { parse } from "yaml";
import { containerOf, flagsOf, one, renderShoot, secretData } from "../../support/render";

describe("a shoot's metrics-server", () => {
  const pools = {
    cloud: { provider: "hetzner", network: "web" },
    workers: { default: { minimum: 1, machine: { serverType: "cx33" } } },
  };

  for (const [title, shoot, verifies, joinersAsk] of [
    ["your own machines", {}, false, false],
    ["your own machines, on request", { kubeAPIServer: { verifyKubelets: true } }, true, true],
    ["worker pools", pools, true, false],
    ["worker pools that opt out", { ...pools, kubeAPIServer: { verifyKubelets: false } }, false, false],
  ] as const) {
    it(`${verifies ? "verifies" : "does not verify"} the kubelets of ${title}, and has no token for them`, async () => {
      const { inside } = await renderShoot(shoot, {}, "cloud" in shoot ? { token: "t".repeat(64) } : undefined);
      const flags = flagsOf(inside, "metrics-server");
      assert.deepEqual(
        ["kubelet-certificate-authority" in flags, "kubelet-insecure-tls" in flags],
        [verifies, !verifies],
      );
      assert.equal(parse(one(inside, "ConfigMap", "kubelet-config").data.kubelet).serverTLSBootstrap, joinersAsk);
      const { users } = parse(secretData(inside, "metrics-server")[flags.kubeconfig.split("/").at(-1)]);
      assert.deepEqual(Object.keys(users[0].user).sort(), ["client-certificate-data", "client-key-data"]);
    });
  }

  it("leaves it to its pod to give the APIService a Service", async () => {
    const { inside } = await renderShoot();
    assert.equal(one(inside, "APIService", "v1beta1.metrics.k8s.io").spec.service, undefined);
    const file = containerOf(inside, "metrics-server", "register-api").args.at(-1).split("/").at(-1);
    assert.equal(JSON.parse(secretData(inside, "metrics-server")[file]).spec.service.name, "metrics-server");
  });
});
