import assert from "node:assert/strict";
import { coreAddonRules, coreAddonsSchema } from "../../components/spec/core-addons";
import { formatProblem } from "../../components/spec/problems";

const IPV6 = { networks: { pods: "fd00:10::/56", services: "fd00:20::/112" } };
const using = (encapsulation, more = {}) => ({ addons: { calico: { encapsulation }, ...more } });

const CASES: [string, object, RegExp][] = [
  ["accept the defaults", {}, /^$/],
  [
    "refuse nftables while it is alpha",
    { version: "1.30.3", kubeProxy: { mode: "nftables" } },
    /^web\.kubeProxy\.mode: .*NFTablesProxyMode/,
  ],
  [
    "accept it with its gate",
    { version: "1.30.3", kubeProxy: { mode: "nftables", featureGates: { NFTablesProxyMode: true } } },
    /^$/,
  ],
  ["accept it from 1.31", { version: "1.31.0", kubeProxy: { mode: "nftables" } }, /^$/],
  [
    "warn of IPVS from 1.35",
    { version: "1.35.0", kubeProxy: { mode: "ipvs" } },
    /^warning: web\.kubeProxy\.mode: .*deprecated/,
  ],
  [
    "refuse IP-in-IP on Azure",
    { ...using("ipip"), cloud: { provider: "azure" } },
    /^web\.addons\.calico\.encapsulation: Azure/,
  ],
  ["refuse IP-in-IP for IPv6", { ...using("ipip"), ...IPV6 }, /^web\.addons\.calico\.encapsulation: .*fd00:10::\/56/],
  ["do not validate Calico's settings without Calico", { ...using("ipip", { networkPlugin: "none" }), ...IPV6 }, /^$/],
  ["warn when nothing routes the pods", using("none"), /^warning: web\.addons\.calico\.encapsulation: .*route/],
  [
    "refuse fewer DNS pods at most than at least",
    { addons: { coreDNS: { maxReplicas: 1 } } },
    /^web\.addons\.coreDNS\.maxReplicas: 1 is below/,
  ],
  [
    "refuse a DNS cache that has no address",
    { ...IPV6, kubeProxy: { mode: "ipvs" }, addons: { nodeLocalDNS: { enabled: true } } },
    /^web\.addons\.nodeLocalDNS/,
  ],
];

describe("the core addons' rules", () => {
  for (const [title, config, expected] of CASES) {
    it(title, () => {
      const spec = coreAddonsSchema.parse({
        version: "1.34.3",
        networks: { pods: "100.96.0.0/11", services: "100.64.0.0/13" },
        ...config,
      });
      assert.match(
        coreAddonRules
          .flatMap((rule) => rule(spec, { path: "web" }))
          .map(formatProblem)
          .join("\n"),
        expected,
      );
    });
  }
});
