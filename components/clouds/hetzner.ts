import { z } from "zod";
import { defineCloud } from "./cloud";

export const hetzner = defineCloud({
  settings: z.strictObject({
    provider: z.literal("hetzner"),
    location: z.string().min(1).optional().describe("Where servers and load balancers go, such as `fsn1`."),
    network: z.string().min(1).optional().describe("Name or ID of the private network that the servers join."),
  }),
  credentials: [["token"]],
  variables: (_, { token }) => ({ HZ_TOKEN: token }),
  machine: z.strictObject({ serverType: z.string().min(1), location: z.string().min(1).optional() }),
  machineProvider: "hetzner",
  operatingSystems: ["ubuntu", "rockylinux"],
  providerSpec: ({ location, network }, machine) => ({ location, networks: network && [network], ...machine }),
  externalCloudProvider: true,
});
