import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { mock } from "node:test";
import { command } from "../../cli/check";
import { configureRules, readSettings } from "../../cli/check-settings";
import { InputError } from "../../cli/command";

describe("seedbed check", () => {
  const folder = mkdtempSync(join(tmpdir(), "seedbed-check-"));
  const write = (name, content) => (writeFileSync(join(folder, name), JSON.stringify(content)), join(folder, name));

  async function check(shoot, settings = undefined) {
    const file = write("Pulumi.prod.yaml", {
      config: { "seedbed:shoots": { web: { version: "1.34.3", workerless: true, ...shoot } } },
    });
    const writes = [process.stdout, process.stderr].map((stream) => mock.method(stream, "write", () => true));
    const status = await command
      .run({ args: [file], values: { "policy-config": settings }, switches: new Set() })
      .finally(() => mock.restoreAll());
    const [stdout, stderr] = writes.map((method) => method.mock.calls.map((call) => call.arguments[0]).join(""));
    return { status, stdout, stderr };
  }

  after(() => rmSync(folder, { recursive: true }));

  it("passes the defaults, with advice on the open load balancer", async () => {
    const { status, stdout, stderr } = await check({});
    assert.equal(status, 0);
    assert.match(stderr, /^advisory: load-balancers-restricted: Service web\/kube-apiserver: /m);
    assert.match(stdout, /0 mandatory, 1 advisory, 0 waived/);
  });

  it("names all that production lacks, and ends with status 1", async () => {
    const { status, stderr } = await check({ version: "1.33.4", deletionProtection: false }, "production");
    assert.equal(status, 1);
    assert.deepEqual([...new Set(stderr.match(/(?<=^mandatory: )[^:]+/gm))].sort(), [
      "audit-policy",
      "backups",
      "deletion-protection",
      "high-availability",
      "load-balancers-restricted",
      "supported-version",
    ]);
  });

  it("validates deferred objects like any other", async () => {
    const pod = {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: "late" },
      spec: { containers: [{ name: "app", image: "app:latest" }] },
    };
    const { status, stderr } = await check({ workerless: false, addons: { deferredManifests: [pod] } });
    assert.equal(status, 1);
    assert.match(stderr, /^mandatory: images-pinned: Pod web\/deferred\/pod\/default\/late: /m);
  });

  it("takes no audit policy that logs nothing, or whose log stays in the pod", async () => {
    const verdict = async (level, auditWebhook = undefined) =>
      (
        await check({ kubeAPIServer: { auditPolicy: { rules: [{ level }] }, auditWebhook } }, "production")
      ).stderr.includes("audit-policy");
    const webhook = { url: "https://audit.example.com" };
    assert.deepEqual(
      [await verdict("None", webhook), await verdict("Metadata"), await verdict("Metadata", webhook)],
      [true, true, false],
    );
  });

  it("refuses a manifest that is one of Seedbed's own objects", async () => {
    const manifests = [
      { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "coredns", namespace: "kube-system" } },
    ];
    await assert.rejects(check({ workerless: false, addons: { manifests } }), {
      message: /^shoots\.web\.addons\.manifests\.0: ConfigMap coredns is one of/,
    });
  });

  it("shows a waiver's reason, and warns of one that excuses nothing", async () => {
    const waivers = ["Deployment web/kube-apiserver", "Deployment gone/kube-apiserver"].map((resource) => ({
      resource,
      reason: "a measurement",
    }));
    const { status, stderr } = await check(
      { kubeAPIServer: { extraArgs: { profiling: true } } },
      write("settings.json", { "no-profiling": { waivers } }),
    );
    assert.equal(status, 0);
    assert.match(stderr, /^waived: no-profiling: Deployment web\/kube-apiserver: a measurement$/m);
    assert.match(stderr, /^warning: no-profiling: the waiver for Deployment gone\/kube-apiserver/m);
  });

  it("lets a rule's own level beat `all`, and `all` beat the default", () => {
    const levels = Object.fromEntries(
      configureRules({ all: "advisory", backups: { enforcementLevel: "mandatory" } }).map(({ rule, level }) => [
        rule.name,
        level,
      ]),
    );
    assert.deepEqual(
      [levels.backups, levels["audit-policy"], levels["no-profiling"]],
      ["mandatory", "advisory", "advisory"],
    );
  });

  it("reports every mistake in the settings at once", () => {
    const settings = {
      "no-profling": "mandatory",
      backups: "on",
      "images-pinned": { digest: true },
      "no-host-access": { waivers: [{ resource: "Pod a" }] },
    };
    assert.throws(
      () => configureRules(settings),
      ({ problems }) => {
        assert.deepEqual(problems.map(({ path }) => path).sort(), [
          "backups",
          "images-pinned",
          "no-host-access.waivers.0.reason",
          "no-profling",
        ]);
        return /did you mean no-profiling/.test(problems[0].message);
      },
    );
  });

  it("refuses a settings file that is missing or holds no map", () => {
    assert.throws(() => readSettings(join(folder, "none.json")), InputError);
    assert.throws(() => configureRules([]), /write a map/);
  });
});
