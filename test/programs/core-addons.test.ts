import assert from "node:assert/strict";
import { startApiServer } from "../support/api-server";
import { DUAL_STACK, renderCoreAddons } from "../support/core-addons";
import { succeeds } from "../support/stack";

const CACHE = { nodeLocalDNS: { enabled: true } };
const VARIANTS = {
  "the defaults": {},
  "IP-in-IP, Typha and IPVS": {
    kubeProxy: { mode: "ipvs" },
    addons: { ...CACHE, calico: { encapsulation: "ipip", typha: { enabled: true } } },
  },
  "Hetzner without a network": { cloud: { provider: "hetzner" } },
  "dual-stack on Azure": {
    networks: DUAL_STACK,
    cloud: { provider: "azure" },
    kubeProxy: { mode: "nftables" },
    addons: { ...CACHE, calico: { encapsulation: "none" } },
  },
};

describe("a real API server, for the core addons that no node here can run", () => {
  let server;
  before(async () => (server = await startApiServer()));
  after(() => server.stop());

  for (const [title, args] of Object.entries(VARIANTS)) {
    it(`accepts ${title}`, async () => server.accept(await renderCoreAddons(args)));
  }

  it("keeps all that Calico stores in its kinds", async () => {
    const spec = { cidr: "100.96.0.0/11", vxlanMode: "Always", allowedUses: ["Workload", "Tunnel"] };
    const pool = { apiVersion: "crd.projectcalico.org/v1", kind: "IPPool", metadata: { name: "pool" }, spec };
    const { stdout } = await succeeds(server.attempt(["create", "-o", "json", "-f", "-"], JSON.stringify(pool)));
    assert.deepEqual(JSON.parse(stdout).spec, spec);
  });
});
