import assert from "node:assert/strict";
import { exampleOf } from "../support/clouds";
import { named, renderShoot } from "../support/render";

const SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const on = { enabled: true };

describe("addons with an emptyDir", () => {
  let rendered;

  before(async () => {
    const { shoot, credentials } = exampleOf("digitalocean");
    const addons = { kubernetesDashboard: on, nginxIngress: on, headlamp: on, gateway: on, nodeLocalDNS: on };
    rendered = await renderShoot({ ...shoot, version: "1.34.3", addons }, {}, credentials);
  });

  it("let the autoscaler remove their node", () => {
    const marks = named(rendered.inside, "Deployment")
      .filter(({ spec }) => spec.template.spec.volumes?.some(({ emptyDir }) => emptyDir))
      .map(({ metadata, spec }) => [metadata.name, spec.template.metadata.annotations?.[SAFE]]);
    assert.deepEqual(Object.fromEntries(marks), {
      "calico-kube-controllers": "true",
      "csi-driver-controller": "true",
      "kubernetes-dashboard": "true",
    });
  });

  it("do so too where a chart adds the emptyDir", () => {
    const valuesOf = (name) =>
      rendered.resources.find(({ type, inputs }) => type.endsWith(":Release") && inputs.name === name).inputs.values;
    assert.equal(valuesOf("headlamp").podAnnotations?.[SAFE], "true");
    assert.equal(valuesOf("envoy-gateway").deployment.pod.annotations?.[SAFE], "true");
  });
});
