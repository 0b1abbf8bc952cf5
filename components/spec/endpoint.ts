import { z } from "zod";
import { cidr, host, ipAddress, port, setOf, stringMap } from "./fields";

export const endpointSchema = z.strictObject({
  serviceType: z.enum(["LoadBalancer", "NodePort", "ClusterIP"]).default("LoadBalancer").describe("How the API server is exposed."),
  port: port.default(443).describe("The Service's port for the API."),
  tunnelPort: port.default(8132).describe("The Service's port for the tunnel agents on the nodes."),
  nodePort: port.optional().describe("With NodePort, the API's port on the seed's nodes. Default: chosen by the seed."),
  tunnelNodePort: port.optional().describe("With NodePort, the tunnel's port on the seed's nodes. Default: chosen by the seed."),
  host: host.optional().describe("The name that users and nodes dial. Default: `address`, or what the Service reports."),
  address: ipAddress.optional().describe("The stable IP that pods reach the API on. Only advertised, never requested. Default: what the Service reports."),
  sourceRanges: setOf(cidr).default([]).describe("Who may reach the load balancer. Include the nodes, and wherever Pulumi runs."),
  annotations: stringMap.default({}).describe("Annotations of the Service."),
  loadBalancerClass: z.string().min(1).optional().describe("The Service's load balancer class."),
});

export type EndpointSpec = z.output<typeof endpointSchema>;
