import assert from "node:assert/strict";
import { delimiter } from "node:path";
import { insideEnvironment, outsideOf } from "../../sandbox/environment";
import { paths } from "../../sandbox/layout";

describe("the environment inside the sandbox", () => {
  const outside = {
    PATH: "/usr/bin",
    https_proxy: "http://proxy",
    NO_PROXY: "a",
    PULUMI_ACCESS_TOKEN: "t",
    PULUMI_BACKEND_URL: "s3://state",
  };

  it("has neither a proxy nor the caller's Pulumi account", () => {
    const { https_proxy, NO_PROXY, PULUMI_ACCESS_TOKEN, PULUMI_BACKEND_URL } = insideEnvironment(outside);
    assert.deepEqual([https_proxy, NO_PROXY, PULUMI_ACCESS_TOKEN], [undefined, undefined, undefined]);
    assert.match(PULUMI_BACKEND_URL ?? "", /^file:.*\.sandbox/);
  });

  it("finds the sandbox's tools first", () => {
    assert.equal(insideEnvironment(outside).PATH?.split(delimiter)[0], paths.bin);
  });

  it("points at the seed unless the caller chose a cluster", () => {
    assert.equal(insideEnvironment(outside).KUBECONFIG, paths.seedKubeconfig);
    assert.equal(insideEnvironment({ KUBECONFIG: "mine" }).KUBECONFIG, "mine");
  });

  it("leads back to the caller's, keeping what was added inside", () => {
    assert.deepEqual(outsideOf({ ...insideEnvironment(outside), ADDED: "1" })?.env, { ...outside, ADDED: "1" });
    assert.equal(outsideOf(outside), undefined);
  });
});
