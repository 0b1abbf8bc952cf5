import assert from "node:assert/strict";
import { networkVariables, pluginConfig } from "../../../components/addons/core/calico/network";
import { coreAddonsSchema, podEncapsulation } from "../../../components/spec/core-addons";

const V4 = "100.96.0.0/11";
const V6 = "fd00:10::/56";
const CALICO_IPAM = { type: "calico-ipam", assign_ipv4: "true", assign_ipv6: "false" };
const AZURE = { cloud: { provider: "azure" }, addons: { calico: { encapsulation: "none" } } };
const using = (encapsulation) => ({ addons: { calico: { encapsulation } } });

const CASES: [string, any, object, object][] = [
  [
    "uses VXLAN by default",
    {},
    {
      CALICO_NETWORKING_BACKEND: "vxlan",
      CALICO_IPV4POOL_CIDR: V4,
      CALICO_IPV4POOL_VXLAN: "Always",
      CALICO_IPV4POOL_IPIP: "Never",
      IP6: undefined,
    },
    CALICO_IPAM,
  ],
  [
    "runs BGP for IP-in-IP",
    using("ipip"),
    { CALICO_NETWORKING_BACKEND: "bird", CALICO_IPV4POOL_VXLAN: "Never", CALICO_IPV4POOL_IPIP: "Always" },
    CALICO_IPAM,
  ],
  [
    "with Azure's routes, has no overlay and uses the nodes' own ranges",
    AZURE,
    {
      CALICO_NETWORKING_BACKEND: "none",
      CALICO_IPV4POOL_VXLAN: "Never",
      CALICO_IPV4POOL_IPIP: "Never",
      USE_POD_CIDR: "true",
    },
    { type: "host-local", ranges: [[{ subnet: "usePodCidr" }]] },
  ],
  [
    "on Azure, uses VXLAN by default",
    { cloud: AZURE.cloud },
    { CALICO_NETWORKING_BACKEND: "vxlan", USE_POD_CIDR: "false" },
    CALICO_IPAM,
  ],
  [
    "has a pool for each family",
    { networks: { pods: [V6, V4] } },
    {
      CALICO_IPV4POOL_CIDR: V4,
      CALICO_IPV6POOL_CIDR: V6,
      CALICO_IPV6POOL_VXLAN: "Always",
      IP: "autodetect",
      IP6: "autodetect",
      FELIX_IPV6SUPPORT: "true",
    },
    { ...CALICO_IPAM, assign_ipv6: "true" },
  ],
  [
    "looks for no IPv4 address with IPv6 alone",
    { networks: { pods: V6 } },
    { IP: "none", CALICO_IPV4POOL_CIDR: "none" },
    { type: "calico-ipam", assign_ipv4: "false", assign_ipv6: "true" },
  ],
  [
    "takes both of a node's ranges without an overlay",
    { ...AZURE, networks: { pods: [V4, V6] } },
    { CALICO_IPV6POOL_VXLAN: "Never" },
    { type: "host-local", ranges: [[{ subnet: "usePodCidr" }], [{ subnet: "usePodCidrIPv6" }]] },
  ],
  [
    "tunnels between addresses in the node range",
    { networks: { nodes: "10.250.0.0/16" } },
    { IP_AUTODETECTION_METHOD: "cidr=10.250.0.0/16" },
    CALICO_IPAM,
  ],
  [
    "follows kube-proxy to nftables",
    { kubeProxy: { mode: "nftables" } },
    { FELIX_NFTABLESMODE: "Enabled" },
    CALICO_IPAM,
  ],
];

describe("Calico's network", () => {
  for (const [title, config, variables, ipam] of CASES) {
    it(title, () => {
      const spec = coreAddonsSchema.parse({
        version: "1.34.3",
        ...config,
        networks: { pods: V4, services: "100.64.0.0/13", ...config.networks },
      });
      const network = { ...spec, encapsulation: podEncapsulation(spec) };
      const actual = networkVariables(network);
      assert.deepEqual(Object.fromEntries(Object.keys(variables).map((name) => [name, actual[name]])), variables);
      assert.deepEqual((pluginConfig(network) as any).plugins[0].ipam, ipam);
    });
  }
});
