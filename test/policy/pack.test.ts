import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { unknownCheckingProxy, UnknownValueError } from "@pulumi/policy";
import { runtime } from "@pulumi/pulumi";
import { policyOf } from "../../policy/pack";
import { resourceOf } from "../../policy/resource";
import { RULES } from "../../policy/rules";

const unknown = runtime.unknownValue;

/** Calls a rule as the policy SDK does, on a Deployment of the API server. */
function validate(name, container, { config = {}, spec = {}, annotations = {}, provider = "seed/seed" } = {}) {
  const messages = [];
  const props = unknownCheckingProxy({
    spec: {
      template: {
        metadata: { annotations },
        spec: { containers: [{ name: "kube-apiserver", ...container }], ...spec },
      },
    },
  });
  const args = {
    type: "kubernetes:apps/v1:Deployment",
    name: "web/api",
    provider: { name: provider },
    opts: {},
    props,
    getConfig: () => config,
  };
  (policyOf(RULES.find((rule) => rule.name === name)).validateResource as any)(args, (message) =>
    messages.push(message),
  );
  return messages;
}

describe("the policy pack", () => {
  it("passes a new resource that the run leaves out, which comes without inputs", () => {
    for (const type of ["pulumi:index:Stash", "kubernetes:apps/v1:Deployment"]) {
      const args = { type, name: "web/operation/restore", opts: {}, props: {}, getConfig: () => ({}) };
      for (const rule of RULES) (policyOf(rule).validateResource as any)(args, assert.fail);
    }
  });

  it("validates the flags beside one that a preview does not know", () => {
    assert.match(
      validate("no-profiling", { command: [unknown, "--profiling=true"] }).join(),
      /^Deployment web\/api: .*--profiling=false/,
    );
    assert.deepEqual(validate("no-profiling", { command: ["--profiling=false", unknown] }), []);
  });

  it("counts an unknown checksum as present, and an unknown value as no credential", () => {
    const mounted = {
      spec: { volumes: [{ secret: { secretName: "keys" } }] },
      annotations: { "checksum/secret-keys": unknown },
    };
    assert.deepEqual(validate("secrets-have-checksums", {}, mounted), []);
    assert.deepEqual(validate("no-plain-credentials", { env: [{ name: "TOKEN", value: unknown }] }), []);
  });

  it("lets the SDK say that it cannot validate an unknown image or a whole unknown command", () => {
    assert.throws(() => validate("images-pinned", { image: unknown }), UnknownValueError);
    assert.throws(() => validate("no-profiling", { command: unknown }), UnknownValueError);
  });

  it("validates the rest of a pod inside a shoot whose whole command is unknown", () => {
    const container = { command: unknown, env: [{ name: "TOKEN", value: "plain" }] };
    assert.match(validate("no-plain-credentials", container, { provider: "web/shoot" }).join(), /variable TOKEN/);
  });

  it("waives only the resource that a waiver names", () => {
    const waiving = (resource) =>
      validate("no-profiling", {}, { config: { waivers: [{ resource, reason: "a measurement" }] } });
    assert.deepEqual(waiving("Deployment web/api"), []);
    assert.equal(waiving("Service web/api").length, 1);
    assert.equal(waiving("Deployment web/*").length, 1);
  });

  it("refuses a waiver with no reason", () => {
    assert.throws(
      () => validate("no-profiling", {}, { config: { waivers: [{ resource: "Deployment web/api", reason: " " }] } }),
      /say why/,
    );
  });

  it("tells the clusters apart by provider, even for a shoot named seed", () => {
    const clusterOf = (provider, type = "kubernetes:core/v1:Pod") =>
      resourceOf({ type, name: "a", provider, protect: false, inputs: {} }).cluster;
    assert.deepEqual(
      ["seed/seed", "seed/shoot", "mine"].map((name) => clusterOf(name)),
      ["seed", "shoot", "seed"],
    );
    assert.equal(clusterOf(undefined, "pulumi:index:Stash"), undefined);
  });

  it("has every rule and setting in its manual", () => {
    const lines = readFileSync(join(__dirname, "../../docs/policy.md"), "utf8").split("\n");
    for (const rule of RULES) {
      const row = lines.find((line) => line.startsWith(`| \`${rule.name}\` |`));
      assert.ok(row, rule.name);
      for (const key of Object.keys(policyOf(rule).configSchema.properties))
        assert.ok(key === "waivers" || row.includes(`\`${key}\``), `${rule.name}.${key}`);
    }
  });
});
