import type { Account } from "./cloud";

/** The service has closed, so no shoot can use it. MachineController alone still renders its variables. */
export const packet: Account = {
  credentials: [["apiKey", "projectID"]],
  variables: (_, { apiKey, projectID }) => ({ PACKET_API_KEY: apiKey, PACKET_PROJECT_ID: projectID }),
};
