import assert from "node:assert/strict";
import { exampleOf } from "../support/clouds";
import { named, renderShoot } from "../support/render";

const has = (labels, wanted) => Object.entries(wanted).every(([key, value]) => labels[key] === value);

describe("the Services of a control plane", () => {
  // EKS's VPC CNI opens a Service's address only if the policy's selector matches the Service's own.
  it("select by every label through which a network policy lets traffic go to their pods", async () => {
    const { shoot, credentials } = exampleOf("hetzner");
    const { seed } = await renderShoot(shoot, {}, credentials);
    const pods = seed.flatMap(({ spec }) => spec?.template?.metadata?.labels ?? []);
    const destinations = named(seed, "NetworkPolicy")
      .flatMap(({ spec }) => spec.egress ?? [])
      .flatMap(({ to = [] }) => to)
      .flatMap(({ podSelector, namespaceSelector }) => (namespaceSelector ? [] : (podSelector?.matchLabels ?? [])));
    const reached = new Set();
    for (const { metadata, spec } of named(seed, "Service").filter((service) => service.spec.clusterIP !== "None")) {
      const served = pods.filter((labels) => has(labels, spec.selector));
      assert.ok(served.length > 0, `${metadata.name} selects no pod`);
      for (const wanted of destinations.filter((labels) => served.some((pod) => has(pod, labels)))) {
        assert.ok(has(spec.selector, wanted), `${metadata.name} does not select by ${JSON.stringify(wanted)}`);
        reached.add(metadata.name);
      }
    }
    for (const name of ["etcd-client", "machine-controller-webhook", "operating-system-manager-webhook"])
      assert.ok(reached.has(name), `no policy leads to ${name}`);
  });
});
