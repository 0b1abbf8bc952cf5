import assert from "node:assert/strict";
import { parse } from "yaml";
import { flagsOf, named, one, podOf, renderShoot, secretData } from "../support/render";

describe("a shoot's API server", () => {
  const oidc = { issuerURL: "https://login.example.com", clientID: "on", groupsClaim: "a: b\n$(X)" };
  let seed, inside, flags, file;
  before(async () => {
    ({ seed, inside } = await renderShoot(
      {
        highAvailability: "zone",
        endpoint: { host: "api.example.com", address: "192.0.2.10" },
        networks: { pods: ["10.0.0.0/16", "fd00:1::/48"], services: ["10.1.0.0/16", "fd00:2::/112"] },
        kubeAPIServer: { oidc, extraSANs: ["other.example.com"], auditPolicy: { rules: [{ level: "Metadata" }] } },
        kubeControllerManager: { podEvictionTimeout: "3m" },
      },
      { zones: ["a", "b", "c"] },
    ));
    flags = flagsOf(seed, "kube-apiserver");
    file = (name) => parse(one(seed, "ConfigMap", "kube-apiserver-config").data[name], { version: "1.1" });
  });

  it("is certified for every name and address that clients use", () => {
    for (const host of [
      "api.example.com",
      "192.0.2.10",
      "other.example.com",
      "10.1.0.1",
      "fd00:2::1",
      "kubernetes.default.svc.cluster.local",
      "kube-apiserver",
    ]) {
      assert.ok(secretData(seed, "kube-apiserver")["server.crt"].includes(`"${host}"`), host);
    }
  });

  it("is advertised to the shoot's pods at the given address", () => {
    const slice = one(inside, "EndpointSlice", "kubernetes");
    assert.deepEqual(
      [flags["advertise-address"], slice.endpoints[0].addresses, slice.ports[0].port],
      ["192.0.2.10", ["192.0.2.10"], 443],
    );
  });

  it("carries the pod eviction timeout, which the controller manager no longer takes", () => {
    assert.deepEqual(
      [flags["default-not-ready-toleration-seconds"], flags["default-unreachable-toleration-seconds"]],
      ["180", "180"],
    );
  });

  it("keeps OIDC settings as text, and anonymous callers to probes and joining", () => {
    const {
      jwt: [{ issuer, claimMappings }],
      anonymous,
    } = file("authentication.yaml");
    assert.deepEqual([issuer.audiences, claimMappings.groups.claim], [["on"], oidc.groupsClaim]);
    assert.deepEqual(
      anonymous.conditions.map(({ path }) => path.split("/").at(-1)),
      ["healthz", "livez", "readyz", "cluster-info"],
    );
  });

  it("keeps the one capability that its image's binary needs to start", () => {
    assert.deepEqual(podOf(seed, "kube-apiserver").spec.containers[0].securityContext.capabilities, {
      drop: ["ALL"],
      add: ["NET_BIND_SERVICE"],
    });
  });

  it("writes the audit log to its output", () => {
    assert.deepEqual([flags["audit-log-path"], file("audit-policy.yaml").kind], ["-", "Policy"]);
  });

  it("runs twice, across zones, with a disruption budget and a tunnel that counts both", () => {
    assert.equal(one(seed, "Deployment", "kube-apiserver").spec.replicas, 2);
    assert.deepEqual(
      podOf(seed, "kube-apiserver").spec.topologySpreadConstraints.map(({ topologyKey }) => topologyKey),
      ["kubernetes.io/hostname", "topology.kubernetes.io/zone"],
    );
    assert.equal(named(seed, "PodDisruptionBudget", "kube-apiserver").length, 1);
    assert.equal(flagsOf(seed, "kube-apiserver", "konnectivity-server")["server-count"], "2");
  });
});
