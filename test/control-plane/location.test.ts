import assert from "node:assert/strict";
import { locate } from "../../components/control-plane/location";
import { endpointSchema } from "../../components/spec/endpoint";

const at = (config, reported, workerless = false) =>
  locate({ path: "shoots.web.endpoint", config: endpointSchema.parse(config), workerless, family: "IPv4" }, reported);

describe("an endpoint's location", () => {
  it("is the load balancer's address of the primary family", () => {
    assert.deepEqual(at({}, { hosts: ["2001:db8::1", "192.0.2.1"] }), {
      host: "192.0.2.1",
      alias: "2001:db8::1",
      address: "192.0.2.1",
      port: 443,
      tunnelPort: 8132,
    });
  });

  it("stays the preferred address where the shoot has no pods to dial it", () => {
    assert.equal(at({}, { hosts: ["2001:db8::1", "192.0.2.1"] }, true).host, "2001:db8::1");
  });

  it("prefers what the user gave", () => {
    const { host, address } = at({ host: "api.example.com", address: "192.0.2.9" }, { hosts: ["192.0.2.1"] });
    assert.deepEqual([host, address], ["api.example.com", "192.0.2.9"]);
  });

  it("uses the node ports, and never advertises loopback", () => {
    const reported = { hosts: ["192.0.2.2"], nodePort: 31000, tunnelNodePort: 31001 };
    assert.deepEqual(at({ serviceType: "NodePort", host: "127.0.0.1" }, reported), {
      host: "127.0.0.1",
      address: "192.0.2.2",
      port: 31000,
      tunnelPort: 31001,
    });
  });

  it("asks for endpoint.address behind a load balancer with only a name, unless the shoot has no nodes", () => {
    assert.throws(
      () => at({}, { hosts: ["lb.example.com"] }),
      /shoots\.web\.endpoint\.address: not set.*lb\.example\.com/,
    );
    assert.equal(at({}, { hosts: ["lb.example.com"] }, true).host, "lb.example.com");
  });
});
