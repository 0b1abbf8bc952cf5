import assert from "node:assert/strict";
import { describeCredentialGuard } from "../support/credential-guard";
import { loadVersion } from "../support/images";
import { eventually, TestStack } from "../support/stack";

describe("every Kubernetes minor that the sandbox has", () => {
  const oidc = {
    issuerURL: "https://127.0.0.1:1",
    clientID: "kubernetes",
    groupsClaim: "groups",
    requiredClaims: { team: "platform" },
  };
  const kubeAPIServer = { oidc, auditPolicy: { rules: [{ level: "None" }] } };
  let stack;
  before(async () => (stack = await TestStack.create("minors")));
  after(() => stack.remove());

  // One shoot goes through them all, which proves each upgrade as well.
  for (const version of ["1.30.3", "1.31.4", "1.32.3", "1.33.4", "1.34.3"]) {
    it(`runs a whole shoot on ${version}, with OIDC and an audit policy`, async () => {
      await loadVersion(version);
      await stack.configure({ shoots: { web: { version, kubeAPIServer } } }).up();
      const shoot = await stack.shoot("web");
      assert.equal(JSON.parse(await shoot.text("get", "--raw", "/version")).gitVersion.split(/[-+]/)[0], `v${version}`);
      const name = `v${version.replaceAll(".", "-")}`;
      await shoot.text("create", "deployment", name, "--image=example");
      // With no node to give it, the scheduler can only say so.
      await eventually(
        async () =>
          (await shoot.get("pods", "-l", `app=${name}`)).items[0].status.conditions[0].reason === "Unschedulable",
      );
      await shoot.get("deployment", "v1-30-3");
    });
  }
});

// The oldest minor, and the first whose authorization file is `v1`.
for (const version of ["1.30.3", "1.32.3"]) describeCredentialGuard(version);
