import assert from "node:assert/strict";
import { exampleOf } from "../support/clouds";
import { renderCoreAddons } from "../support/core-addons";
import { assertLines, stackLines } from "../support/problems";
import { containerOf, named, one, podOf, renderShoot } from "../support/render";

async function inside(provider, change = {}) {
  const { shoot, credentials } = exampleOf(provider);
  return (await renderShoot({ ...shoot, ...change }, {}, credentials)).inside;
}

function linesWith(change) {
  const { shoot, credentials } = exampleOf("hetzner");
  return stackLines({ shoots: { web: { ...shoot, ...change } }, credentials: { web: credentials } });
}

const policyIn = (objects) => one(objects, "GlobalNetworkPolicy", "seedbed.metadata").spec;

describe("the metadata service", () => {
  it("is closed ahead of every NetworkPolicy, by a tier that allows nothing and passes the rest on", async () => {
    const objects = await inside("hetzner");
    const { tier, types, egress } = policyIn(objects);
    assert.deepEqual(one(objects, "Tier", tier).spec, { order: 0, defaultAction: "Pass" });
    assert.deepEqual(types, ["Egress"]);
    assert.deepEqual(egress, [
      { action: "Deny", protocol: "TCP", destination: { nets: ["169.254.169.254/32"], notPorts: [53] } },
      { action: "Pass" },
    ]);
  });

  it("is closed at Alibaba's address only there, as elsewhere a pod may have it", async () => {
    const closed = async (provider) =>
      policyIn(await inside(provider)).egress.flatMap((rule) => rule.destination?.nets ?? []);
    assert.deepEqual(await closed("alibaba"), ["100.100.100.200/32"]);
    assert.deepEqual(await closed("aws"), ["169.254.169.254/32", "fd00:ec2::254/128"]);
  });

  it("stays open to DigitalOcean's storage controller, which is in the pod network", async () => {
    const objects = await inside("digitalocean");
    const { app } = podOf(objects, "csi-driver-controller").metadata.labels;
    assert.match(policyIn(objects).selector, new RegExp(`!\\(.* == 'kube-system' && app in {.*'${app}'.*}\\)$`));
  });

  it("is reached by kube2iam only through the filter beside it", async () => {
    const objects = await inside("aws", { addons: { kube2iam: { enabled: true } } });
    const { value } = containerOf(objects, "kube2iam").env.find(({ name }) => name === "HTTP_PROXY");
    assert.ok(
      podOf(objects, "kube2iam").metadata.annotations["seedbed.io/metadata-filter"].includes(
        `bind ${new URL(value).host}`,
      ),
    );
    assert.equal(containerOf(objects, "kube2iam", "metadata-filter").securityContext.runAsNonRoot, true);
  });

  it("gets no object that a sleeping API, or one without Calico, would have to create", async () => {
    for (const change of [{ hibernated: true }, { addons: { networkPlugin: "none" } }])
      assert.deepEqual(named(await inside("hetzner", change), "Tier"), []);
    assertLines(linesWith({ addons: { networkPlugin: "none" } }), /^warning: .*networkPlugin: .*169.254.169.254/);
  });
});

describe("a credential of the user's own", () => {
  it("reaches its manifest in a shoot with a cloud, and no controller", async () => {
    const { shoot, credentials } = exampleOf("hetzner");
    const stringData = { password: { fromCredentials: "dbPassword" } };
    const manifests = [{ apiVersion: "v1", kind: "Secret", metadata: { name: "db" }, stringData }];
    const { seed, all } = await renderShoot(
      { ...shoot, addons: { manifests } },
      {},
      { ...credentials, dbPassword: "p" },
    );
    assert.equal(named(all, "Secret", "db").length, 1);
    assert.deepEqual(Object.keys(one(seed, "Secret", "machine-controller-credentials").data), ["HZ_TOKEN"]);
  });
});

describe("Hetzner's public addresses", () => {
  const TYPHA = { calico: { typha: { enabled: true } } };
  const variable = (objects, workload, name) => containerOf(objects, workload).env.find((one) => one.name === name);
  const exposure = (objects) => [
    podOf(objects, "node-exporter").spec.hostNetwork,
    variable(objects, "node-exporter", "HOST_IP").valueFrom.fieldRef.fieldPath,
    containerOf(objects, "node-exporter").command.includes("--no-collector.netdev"),
    variable(objects, "calico-node", "FELIX_WIREGUARDENABLED")?.value,
  ];

  it("carry neither node-exporter nor pod traffic in clear without a network", async () => {
    const objects = await renderCoreAddons({ cloud: { provider: "hetzner" } });
    assert.deepEqual(exposure(objects), [false, "status.podIP", true, "true"]);
  });

  it("are not listened on with one", async () => {
    const objects = await renderCoreAddons({ cloud: { provider: "hetzner", network: "web" }, addons: TYPHA });
    assert.deepEqual(exposure(objects), [true, "status.hostIP", false, undefined]);
    assert.equal(variable(objects, "calico-typha", "TYPHA_SERVERHOST").valueFrom.fieldRef.fieldPath, "status.hostIP");
  });

  it("rule out source ranges, for an addon as for a Service in the manifests", () => {
    const ranges = { loadBalancerSourceRanges: ["192.0.2.0/24"] };
    const spec = { type: "LoadBalancer", ports: [{ port: 80 }], ...ranges };
    const service = { apiVersion: "v1", kind: "Service", metadata: { name: "site" }, spec };
    assertLines(linesWith({ addons: { gateway: { enabled: true, ...ranges } } }), /^shoots.*would be open to all/);
    assertLines(linesWith({ addons: { manifests: [service] } }), /^shoots.*Service site would be open to all/);
  });

  it("rule out Typha without a network", () => {
    const lines = linesWith({ cloud: { provider: "hetzner" }, addons: TYPHA });
    assert.match(lines.join("\n"), /^shoots.web.addons.calico.typha.enabled: would tell anyone/m);
  });
});
