import { z } from "zod";
import { contains, familyOf, formatRange, isRoutable, primaryFamily } from "../kubernetes/addresses";
import { annotations, cidr, host, ipAddress, labelKey, port, setOf } from "./fields";
import { networksOf } from "./networks";
import type { Problem } from "./problems";
import type { ShootRule } from "./rule";

export const endpointSchema = z.strictObject({
  serviceType: z
    .enum(["LoadBalancer", "NodePort", "ClusterIP"])
    .default("LoadBalancer")
    .describe("How the API server is exposed."),
  port: port.default(443).describe("The Service's port for the API."),
  tunnelPort: port.default(8132).describe("The Service's port for the tunnel agents on the nodes."),
  nodePort: port.optional().describe("With NodePort, the API's port on the seed's nodes. Default: chosen by the seed."),
  tunnelNodePort: port
    .optional()
    .describe("With NodePort, the tunnel's port on the seed's nodes. Default: chosen by the seed."),
  host: host
    .optional()
    .describe("The name that users and nodes dial. Default: `address`, or what the Service reports."),
  address: ipAddress
    .optional()
    .describe(
      "The stable IP that pods reach the API on. Only advertised, never requested. Default: what the Service reports.",
    ),
  sourceRanges: setOf(cidr)
    .default([])
    .describe("Who may reach the load balancer. Include the nodes, and wherever Pulumi runs."),
  annotations: annotations.default({}).describe("Annotations of the Service."),
  loadBalancerClass: labelKey.optional().describe("The Service's load balancer class."),
});

export type EndpointSpec = z.output<typeof endpointSchema>;

/** The tunnel server's, in the pod where the API server listens on `port`. */
const TUNNEL_PORTS = [8132, 8133, 8134];
const USUAL_NODE_PORTS = { first: 30000, last: 32767 };

const portsDiffer: ShootRule = ({ endpoint, workerless }, { path }) => {
  if (workerless) return [];
  const at = (key: string) => `${path}.endpoint.${key}`;
  const clash = (key: keyof EndpointSpec, holder: string, other: string): Problem => ({
    path: at(key),
    message: `${endpoint[key] as number} is taken by ${holder}; choose another port`,
    reads: [at(other), `${path}.workerless`],
  });
  const problems: Problem[] = [];
  if (TUNNEL_PORTS.includes(endpoint.port))
    problems.push(clash("port", `the tunnel server (${TUNNEL_PORTS.join(", ")})`, "port"));
  else if (endpoint.port === endpoint.tunnelPort) problems.push(clash("tunnelPort", at("port"), "port"));
  if (endpoint.nodePort && endpoint.nodePort === endpoint.tunnelNodePort)
    problems.push(clash("tunnelNodePort", at("nodePort"), "nodePort"));
  return problems;
};

const NEEDS_TYPE = {
  nodePort: "NodePort",
  tunnelNodePort: "NodePort",
  sourceRanges: "LoadBalancer",
  loadBalancerClass: "LoadBalancer",
} as const;

const keysFitType: ShootRule = ({ endpoint }, { path }) =>
  Object.entries(NEEDS_TYPE).flatMap(([key, type]): Problem[] => {
    const value = endpoint[key as keyof typeof NEEDS_TYPE];
    const shown = [value ?? []].flat().join(", ");
    const at = { path: `${path}.endpoint.${key}`, reads: [`${path}.endpoint.serviceType`] };
    if (!shown) return [];
    if (endpoint.serviceType !== type) {
      return [
        {
          ...at,
          message: `${shown} would have no effect with serviceType ${endpoint.serviceType}; set serviceType: ${type}, or remove it`,
        },
      ];
    }
    const { first, last } = USUAL_NODE_PORTS;
    if (typeof value !== "number" || (first <= value && value <= last)) return [];
    return [
      {
        ...at,
        warning: true,
        message: `${value} is outside ${first}-${last}, which the seed refuses unless its node port range was changed; choose a port inside it`,
      },
    ];
  });

/** Nodes dial `host`, and pods `address`. */
const addressesReachable: ShootRule = ({ endpoint, networks, workerless }, { path }) => {
  if (workerless) return [];
  const { pods, services } = networksOf(path, networks);
  const family = primaryFamily(networks.services);
  return (["host", "address"] as const).flatMap((key): Problem[] => {
    const value = endpoint[key] ?? "";
    const problem = (message: string, ...reads: string[]) => [
      {
        path: `${path}.endpoint.${key}`,
        message: `${value} ${message}`,
        reads: [`${path}.workerless`, ...reads],
      },
    ];
    if (value === "localhost" || (familyOf(value) && !isRoutable(value))) {
      return problem("cannot be reached from the shoot's nodes; give the address at which they reach the Service");
    }
    if (key === "address" && value && familyOf(value) !== family) {
      return problem(
        `is not an ${family} address, as the first of ${services.path} is; give the Service's ${family} address`,
        services.path,
      );
    }
    return [pods, services].flatMap((network) =>
      network.ranges
        .filter((range) => contains(range, value))
        .flatMap((range) => {
          return problem(
            `is inside ${network.path} (${formatRange(range)}), so nodes would never send it out of the shoot; choose another range`,
            network.path,
          );
        }),
    );
  });
};

const addressIsStable: ShootRule = ({ endpoint: { host: name, address, serviceType }, workerless }, { path }) => {
  const warn = (message: string) => [
    { path: `${path}.endpoint.address`, message, warning: true, reads: [`${path}.endpoint`, `${path}.workerless`] },
  ];
  if (workerless) return [];
  if (name && address && name !== address && familyOf(name) === familyOf(address)) {
    return warn(
      `${address} differs from ${path}.endpoint.host (${name}); make sure that both lead to the Service, or remove one`,
    );
  }
  if (serviceType !== "NodePort" || address || familyOf(name ?? "")) return [];
  return warn(
    "is not set, so pods reach the API through the seed's oldest node and lose it with that node; set an address that stays",
  );
};

export const endpointRules: readonly ShootRule[] = [portsDiffer, keysFitType, addressesReachable, addressIsStable];
