import assert from "node:assert/strict";
import { containerOf, named, renderShoot } from "./support/render";

const ORDER = ["etcd", "kube-apiserver", "kube-controller-manager"];
const workloads = (objects) => objects.filter(({ spec, metadata }) => spec?.template && ORDER.includes(metadata.name));

describe("Shoot", () => {
  it("starts etcd, then the API server, then the controllers", async () => {
    const { seed } = await renderShoot({ workerless: true });
    assert.deepEqual(
      workloads(seed).map(({ metadata }) => metadata.name),
      ORDER,
    );
    assert.deepEqual(named(seed, "Deployment", "kube-scheduler"), []);
  });

  it("starts the shoot's provider once the controllers' pods are on their way, and before anything uses it", async () => {
    const { resources } = await renderShoot({ workerless: true });
    const place = (type, name) =>
      resources.findIndex((resource) => resource.type.endsWith(type) && resource.name === `web/${name}`);
    const places = [
      place(":Deployment", "kube-controller-manager"),
      place(":kubernetes", "shoot"),
      place(":ClusterRoleBinding", "seedbed:admins"),
    ];
    assert.deepEqual(
      places.filter((index) => index >= 0).toSorted((a, b) => a - b),
      places,
    );
  });

  for (const highAvailability of ["none", "node"]) {
    it(`has the controllers collect their garbage early, and with saveMemory every program, with highAvailability ${highAvailability}`, async () => {
      const programs = [...ORDER, "kube-scheduler"];
      const tuned = async (shoot) => {
        const { seed } = await renderShoot({ highAvailability, ...shoot });
        return programs.filter((program) =>
          containerOf(seed, program).env?.some(({ name, value }) => name === "GOGC" && Number(value) < 100),
        );
      };
      assert.deepEqual(
        [await tuned({}), await tuned({ saveMemory: true }), await tuned({ saveMemory: false })],
        [["kube-controller-manager", "kube-scheduler"], programs, []],
      );
    });
  }

  it("fits the controller manager's threads to its CPU limit unless saveMemory is off", async () => {
    const source = async (shoot) =>
      containerOf((await renderShoot(shoot)).seed, "kube-controller-manager").env?.find(
        ({ name }) => name === "GOMAXPROCS",
      )?.valueFrom;
    assert.deepEqual(
      [await source({}), await source({ saveMemory: false })],
      [{ resourceFieldRef: { resource: "limits.cpu", divisor: "1" } }, undefined],
    );
  });

  it("stops them in the opposite order, and keeps the volume", async () => {
    const { seed } = await renderShoot({ workerless: true, hibernated: true });
    assert.deepEqual(
      workloads(seed).map(({ metadata, spec }) => [metadata.name, spec.replicas]),
      ORDER.toReversed().map((name) => [name, 0]),
    );
    assert.equal(named(seed, "PersistentVolumeClaim").length, 1);
  });
});
