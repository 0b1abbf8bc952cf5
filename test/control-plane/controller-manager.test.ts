import * as k8s from "@pulumi/kubernetes";
import assert from "node:assert/strict";
import { KubeControllerManager } from "../../components";
import { waitForLeader } from "../../components/control-plane/controller-manager/leader";
import { containerOf, named, one, podOf, renderProgram } from "../support/render";
import { fakeApi } from "../support/fake-api";

const NAME = "kube-controller-manager";
const secret = (name) => ({ name, checksum: `sum-${name}` });
const four = {
  ca: secret("ca"),
  serviceAccountKey: secret("service-account-key"),
  kubeconfig: secret(NAME),
  server: secret(`${NAME}-server`),
};
const base = {
  version: "1.20.3",
  namespace: "shoot--a--b",
  networks: { pods: "10.0.0.0/16", services: "10.1.0.0/16" },
  secrets: four,
};
const alone = async (args) =>
  (
    await renderProgram(
      () =>
        new KubeControllerManager(
          "b",
          { ...base, ...args },
          { provider: new k8s.Provider("own", { kubeconfig: "x" }) },
        ),
    )
  ).all;

describe("KubeControllerManager alone", () => {
  it("mounts the four secrets, with checksums that roll the pod, behind a headless Service", async () => {
    const objects = await alone({});
    assert.deepEqual(
      podOf(objects, NAME).metadata.annotations,
      Object.fromEntries(Object.values(four).map(({ name }) => [`checksum/secret-${name}`, `sum-${name}`])),
    );
    assert.deepEqual(
      Object.fromEntries(containerOf(objects, NAME).volumeMounts.map(({ name, mountPath }) => [name, mountPath])),
      {
        ca: "/srv/kubernetes/ca",
        "service-account-key": "/srv/kubernetes/service-account-key",
        [NAME]: "/var/lib/kube-controller-manager",
        [`${NAME}-server`]: "/var/lib/kube-controller-manager-server",
      },
    );
    const { spec } = one(objects, "Service", NAME);
    assert.deepEqual(
      [spec.clusterIP, spec.selector, spec.ports[0].port],
      ["None", { app: "kubernetes", role: "controller-manager" }, 10257],
    );
    assert.deepEqual(named(objects, "VerticalPodAutoscaler"), []);
  });

  for (const [args, expected] of [
    [{ networks: { pods: "10.0.0.0/16", services: "garbage" } }, /^networks\.services: /],
    [{ networks: { pods: "10.0.0.0/8", services: "10.1.0.0/16" } }, /^b\.networks\.services: .*overlaps/],
    [{ namespace: "A_B" }, /^namespace: /],
    [{ version: "2.20.0" }, /^version: /],
    [
      {
        version: "1.34.3",
        secrets: { ...four, clientCA: secret("ca-client") },
        config: { featureGates: { NoSuchGate: true } },
      },
      /^b\.config\.featureGates\.NoSuchGate: /,
    ],
  ] as const) {
    it(`refuses ${JSON.stringify({ ...args, secrets: undefined })}`, () =>
      assert.rejects(alone(args), { message: expected }));
  }

  it("has an autoscaler where the seed has one, and takes a replica count", async () => {
    const objects = await alone({ verticalPodAutoscaler: true, replicas: 0 });
    assert.deepEqual(one(objects, "VerticalPodAutoscaler", `${NAME}-vpa`).spec.resourcePolicy.containerPolicies, [
      { containerName: NAME, minAllowed: { cpu: "100m", memory: "100Mi" } },
    ]);
    assert.equal(one(objects, "Deployment", NAME).spec.replicas, 0);
  });

  it("names every missing secret, and from 1.21 the client authority too", async () => {
    await assert.rejects(
      alone({ secrets: { ...four, ca: undefined, server: { name: "x", checksum: "" } } }),
      /secrets\.ca: is missing[^]*secrets\.server: is missing/,
    );
    await assert.rejects(alone({ version: "1.21.2" }), /^Error: secrets\.clientCA: is missing/);
  });

  it("refuses to use the ambient cluster", async () => {
    await assert.rejects(
      renderProgram(() => new KubeControllerManager("b", base)),
      /ambient cluster is never assumed/,
    );
  });
});

describe("waiting for the controller manager to lead", () => {
  const pods = async () => ["new-pod"];
  const wait = (object, usesLease = true) => waitForLeader(fakeApi({ get: async () => object }), pods, usesLease, 0);
  const record = (holderIdentity, age = 0) => ({
    holderIdentity,
    renewTime: new Date(Date.now() - age * 1000).toISOString(),
  });

  it("ends when a current pod renews the lease, or before 1.20 the Endpoints' record", async () => {
    assert.equal(await wait({ spec: record("new-pod_1") }), undefined);
    assert.equal(
      await wait(
        {
          metadata: {
            annotations: { "control-plane.alpha.kubernetes.io/leader": JSON.stringify(record("new-pod_1")) },
          },
        },
        false,
      ),
      undefined,
    );
  });

  it("goes on while nobody, an old pod or a hung one holds it", async () => {
    assert.match(await wait(undefined), /nobody/);
    assert.match(await wait({ spec: record("old-pod_1") }), /still held by old-pod_1/);
    assert.match(await wait({ spec: record("new-pod_1", 60) }), /not being renewed/);
  });
});
