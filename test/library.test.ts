import assert from "node:assert/strict";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import * as seedbed from "../components";
import { flagsOf, named, renderProgram } from "./support/render";

const version = "1.34.3";
const services = "100.64.0.0/13";
const networks = { pods: "100.96.0.0/11", services };

describe("the library's components on their own, with the least that docs/library.md names", () => {
  const secret = { name: "keys", checksum: "0" };
  const secrets = { kubeconfig: secret, server: secret, ca: secret, clientCA: secret, serviceAccountKey: secret };
  const components = {
    SeedSystem: [{}, "PriorityClass"],
    KubeControllerManager: [{ version, namespace: "a", networks, secrets }, "Deployment"],
    MachineController: [
      {
        version,
        namespace: "a",
        kubeconfig: "x",
        cloud: { provider: "hetzner" },
        credentials: { token: "x" },
        services,
      },
      "Deployment",
    ],
    CoreAddons: [{ version, networks, api: { host: "api.example.com", port: 443, authorities: "x" } }, "DaemonSet"],
    OptionalAddons: [
      {
        version,
        addons: { manifests: [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a", namespace: "a" } }] },
      },
      "ConfigMap",
    ],
    StorageClasses: [{ cloud: { provider: "aws" } }, "StorageClass"],
  };
  for (const [name, [args, kind]] of Object.entries(components)) {
    it(`${name} creates its objects through a plain provider`, async () => {
      const { all, resources } = await renderProgram(
        () => new seedbed[name]("own", args, { provider: new k8s.Provider("plain", { kubeconfig: "x" }) }),
      );
      assert.ok(named(all, kind).length > 0);
      assert.deepEqual(
        [...new Set(resources.filter(({ type }) => type.startsWith("kubernetes:")).map(({ provider }) => provider))],
        ["plain"],
      );
    });
  }
});

describe("Shoot's arguments", () => {
  const shoots = (...all) =>
    renderProgram(() => {
      const seed = new seedbed.Seed("seed", {});
      all.forEach((args, index) => new seedbed.Shoot(["web", "other"][index], { seed, version, ...args }));
    });

  it("may take the endpoint and credentials from other resources", async () => {
    const { seed } = await shoots({
      endpoint: { host: Promise.resolve("api.example.com"), address: pulumi.output("192.0.2.10") },
      cloud: { provider: "hetzner", network: "web" },
      credentials: { token: pulumi.secret("from-elsewhere") },
      addons: { networkPlugin: "none" },
    });
    assert.equal(flagsOf(seed, "kube-apiserver")["advertise-address"], "192.0.2.10");
    assert.ok(named(seed, "Secret").some(({ data }) => Object.values(data).includes(btoa("from-elsewhere"))));
  });

  it("are all validated at once, and any other Output is refused", () => {
    return assert.rejects(
      shoots({ version: pulumi.output(version), networks: Promise.resolve({}), hibernate: true }),
      /version: an Output .*\n.*networks: an Output .*\n.*hibernate: /,
    );
  });

  it("cannot give two shoots of a seed one namespace", () => {
    const args = { namespace: "same", workerless: true };
    return assert.rejects(shoots(args, args), /shoots\.other\.namespace: .*shoots\.web/);
  });
});
