import * as k8s from "@pulumi/kubernetes";
import { CoreAddons } from "../../components/addons/core";
import { renderProgram } from "./render";

export const DUAL_STACK = { pods: ["100.96.0.0/11", "fd00:10::/56"], services: ["100.64.0.0/13", "fd00:20::/112"] };
export const IPV6 = { pods: "fd00:10::/56", services: "fd00:20::/112" };

/** The objects of `CoreAddons` alone, with a plain provider. */
export async function renderCoreAddons(args = {}) {
  const { all } = await renderProgram(
    () =>
      new CoreAddons(
        "web",
        {
          version: "1.34.3",
          networks: { pods: "100.96.0.0/11", services: "100.64.0.0/13" },
          api: { host: "api.example.com", port: 6443, tunnelPort: 8132, authorities: "<authorities>" },
          ...args,
        },
        { providers: [new k8s.Provider("plain", {})] },
      ),
  );
  return all;
}
