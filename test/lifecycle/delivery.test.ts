import assert from "node:assert/strict";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as k8s from "@pulumi/kubernetes";
import { Delivery } from "../../components/lifecycle/delivery";
import { shootSchema } from "../../components/spec/shoot";
import { one, renderProgram, renderShoot } from "../support/render";

describe("the receipt of a run", () => {
  const checksumIn = (objects) => one(objects, "ConfigMap", "seedbed-receipt").data.checksum;
  const checksum = async (shoot, credentials = undefined) =>
    checksumIn((await renderShoot({ workerless: true, ...shoot }, {}, credentials)).inside);
  const password = { fromCredentials: "password" };
  const chart = { name: "greeter", path: "test/fixtures/greeter" };
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "db" }, stringData: { password } };
  const kubeAPIServer = { auditWebhook: { url: "https://audit.example.com", token: password } };

  for (const [title, shoot, changes] of [
    ["a manifest", { addons: { manifests: [secret] } }, true],
    ["a chart's values", { addons: { charts: [{ ...chart, values: { password } }] } }, true],
    ["the API server alone", { kubeAPIServer }, false],
    [
      "the API server and a chart",
      { kubeAPIServer, addons: { charts: [{ ...chart, secretValues: { a: "password" } }] } },
      true,
    ],
  ] as const) {
    it(`${changes ? "changes" : "stays"} with a credential of ${title}`, async () => {
      const [first, second] = [await checksum(shoot, { password: "one" }), await checksum(shoot, { password: "two" })];
      assert.equal(first !== second, changes);
    });
  }

  it("changes with a chart's files", async () => {
    const path = mkdtempSync(join(tmpdir(), "seedbed-chart-"));
    try {
      cpSync(chart.path, path, { recursive: true });
      const shoot = { addons: { charts: [{ ...chart, path }] } };
      const before = await checksum(shoot);
      writeFileSync(join(path, "templates/hook.yaml"), "");
      assert.notEqual(await checksum(shoot), before);
    } finally {
      rmSync(path, { recursive: true });
    }
  });

  it("cannot be computed without the shoot's key", async () => {
    const withKey = async (privateKey) => {
      const [spec, pki]: any[] = [shootSchema.parse({ version: "1.34.3" }), { serviceAccountKey: { privateKey } }];
      const args = { spec, pki, credentials: { password: "one" }, surroundings: {} };
      const program = () => new Delivery("web", args, { providers: [new k8s.Provider("shoot", {})] });
      return checksumIn((await renderProgram(program)).all);
    };
    assert.notEqual(await withKey("one key"), await withKey("another"));
  });
});
