import assert from "node:assert/strict";
import type { V1LoadBalancerIngress, V1Service, V1ServiceSpec } from "@kubernetes/client-node";
import { IPv4 } from "ipaddr.js";
import { parse } from "yaml";
import { hostnameAnnotation, networks } from "../../sandbox/layout";
import { throughRelay } from "../../sandbox/relay/kubeconfig";
import { AddressPool } from "../../sandbox/seed/controllers/load-balancers";
import { addressOf, gatewayOf, place } from "../../sandbox/worker/placement";

describe("the sandbox's ranges", () => {
  it("overlap neither each other nor those of shoots", () => {
    const ranges = [...Object.values(networks), "100.64.0.0/10"];
    const inside = (one: string, other: string): boolean => IPv4.parseCIDR(one)[0].match(IPv4.parseCIDR(other));
    assert.deepEqual(
      ranges.filter((one, i) => ranges.some((other, j) => i !== j && inside(one, other))),
      [],
    );
  });
});

describe("the sandbox's load balancers", () => {
  const service = (
    reported?: V1LoadBalancerIngress,
    spec?: V1ServiceSpec,
    annotations?: Record<string, string>,
  ): V1Service => ({
    metadata: { annotations },
    spec: { type: "LoadBalancer", ...spec },
    status: { loadBalancer: { ingress: reported && [reported] } },
  });
  const assigned = (services: V1Service[], pool = new AddressPool()) =>
    pool.assign(services).flatMap(({ ingress }) => ingress);

  it("give each new Service an address that no other has", () => {
    assert.deepEqual(assigned([service(), service({ ip: "10.40.0.1" }), service()]), [
      { ip: "10.40.0.2" },
      { ip: "10.40.0.3" },
    ]);
  });

  it("give a dual-stack Service an address and its twin, and count either as taken", () => {
    const dual = service(undefined, { ipFamilies: ["IPv4", "IPv6"] });
    assert.deepEqual(assigned([service({ ip: "fd00::a28:1" }), dual]), [{ ip: "10.40.0.2" }, { ip: "fd00::a28:2" }]);
  });

  it("do not reuse an address at once", () => {
    const pool = new AddressPool();
    assert.notDeepEqual(assigned([service()], pool), assigned([service()], pool));
  });

  it("grant a requested address only while it is free", () => {
    const asking = service(undefined, { loadBalancerIP: "10.40.0.200" });
    assert.deepEqual(assigned([asking, asking]), [{ ip: "10.40.0.200" }]);
  });

  it("report only the host name of an annotated Service", () => {
    const annotations = { [hostnameAnnotation]: "api.example.com" };
    assert.deepEqual(assigned([service({ ip: "10.40.0.1" }, {}, annotations)]), [{ hostname: "api.example.com" }]);
    assert.deepEqual(assigned([service({ hostname: "api.example.com" }, {}, annotations)]), []);
  });

  it("leave other types and classes alone", () => {
    assert.deepEqual(
      assigned([service(undefined, { type: "NodePort" }), service(undefined, { loadBalancerClass: "other" })]),
      [],
    );
  });
});

describe("a worker's place", () => {
  const first = place("a:443", []);

  it("is beside the other workers of its shoot", () => {
    const second = place("a:443", [first]);
    assert.deepEqual(
      [gatewayOf(second), addressOf(first), addressOf(second)],
      ["10.250.0.1", "10.250.0.2", "10.250.0.3"],
    );
  });

  it("is apart from those of another shoot", () => {
    assert.equal(addressOf(place("b:443", [first])), "10.250.1.2");
  });
});

describe("a kubeconfig through the relay", () => {
  it("changes the address and still verifies the server", () => {
    const original = { clusters: [{ cluster: { server: "https://10.40.0.1", "certificate-authority-data": "Y2E=" } }] };
    assert.deepEqual(parse(throughRelay(JSON.stringify(original), 4000)), {
      clusters: [
        {
          cluster: {
            server: "https://127.0.0.1:4000",
            "certificate-authority-data": "Y2E=",
            "tls-server-name": "kubernetes",
          },
        },
      ],
    });
  });
});
