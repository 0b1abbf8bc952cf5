import assert from "node:assert/strict";
import { exampleOf } from "../support/clouds";
import { assertLines, stackLines } from "../support/problems";
import { flagsOf, named, one, renderShoot } from "../support/render";

const GUARD = "seedbed-credential-guard";

async function render(provider, { cloud = {}, machine = {}, ...rest }: any = {}) {
  const { shoot, credentials } = exampleOf(provider);
  const workers = { default: { machine: { ...shoot.workers.default.machine, ...machine } } };
  const web = { ...shoot, cloud: { ...shoot.cloud, ...cloud }, workers, ...rest };
  const { seed, inside } = await renderShoot(web, {}, credentials);
  return {
    flags: flagsOf(seed, "kube-apiserver"),
    files: one(seed, "ConfigMap", "kube-apiserver-config").data,
    policy: named(inside, "ValidatingAdmissionPolicy", GUARD)[0],
    webhooks: one(inside, "MutatingWebhookConfiguration", "machine-controller.kubermatic.io").webhooks,
    lines: stackLines({ shoots: { web }, credentials: { web: credentials } }),
  };
}

describe("the guard of a cloud's credential", () => {
  it("has the webhook skip exactly what the policy refuses, and the API server read the file that protects both", async () => {
    const { flags, files, policy, webhooks } = await render("openstack");
    for (const {
      matchConditions: [{ expression }],
    } of webhooks)
      assert.ok(policy.spec.validations[0].expression.includes(`|| ${expression} ||`));
    assert.deepEqual(
      [flags["authorization-mode"], flags["authorization-config"]],
      [undefined, "/etc/kubernetes/apiserver/authorization.yaml"],
    );
    assert.match(files["authorization.yaml"], /\/etc\/kubernetes\/apiserver\/refusal\.kubeconfig/);
    assert.ok(files["refusal.kubeconfig"]);
  });

  it("is left out on request, without a word", async () => {
    const { flags, policy, webhooks, lines } = await render("hetzner", { cloud: { guardCredential: false } });
    const conditions = webhooks.flatMap(({ matchConditions = [] }) => matchConditions.map(({ name }) => name));
    assert.deepEqual(
      [flags["authorization-mode"], policy, conditions, lines],
      ["Node,RBAC", undefined, ["new-template"], []],
    );
  });

  for (const [key, kubeAPIServer] of [
    ["extraArgs.authorization-mode", { extraArgs: { "authorization-mode": "RBAC,Node" } }],
    ["admissionPlugins.disable", { admissionPlugins: { disable: ["ValidatingAdmissionPolicy"] } }],
    ["admissionPlugins.disable", { admissionPlugins: { disable: ["CertificateSubjectRestriction"] } }],
    [
      "extraArgs.disable-admission-plugins",
      { extraArgs: { "disable-admission-plugins": "Priority,CertificateSubjectRestriction" } },
    ],
  ]) {
    it(`refuses ${JSON.stringify(kubeAPIServer)}, unless it is left out`, () => {
      const { shoot, credentials } = exampleOf("hetzner");
      const errors = (guardCredential) => {
        const web = { ...shoot, cloud: { ...shoot.cloud, guardCredential }, kubeAPIServer };
        const lines = stackLines({ shoots: { web }, credentials: { web: credentials } });
        return lines.filter((line) => !line.startsWith("warning"));
      };
      assertLines(errors(true), new RegExp(`^shoots.web.kubeAPIServer.${key}: would defeat the guard`));
      assertLines(errors(false));
    });
  }

  it("lets machines carry GCP's service account only where one of the stack's pools does", async () => {
    const rule = async (machine) => (await render("gcp", { machine })).policy.spec.validations[0].expression;
    assert.match(await rule({}), /disableMachineServiceAccount/);
    assert.doesNotMatch(await rule({ disableMachineServiceAccount: false }), /disableMachineServiceAccount/);
  });
});
