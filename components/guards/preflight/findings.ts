import { isForbidden, type KubeApi } from "../../runtime/api";
import { checkDefinitions, checkVersion, checkLeftoverPolicies } from "./basics";
import { type Check, type Demand, type Finding, SeedReader } from "./check";
import { checkFixedSettings, checkHostPorts } from "./load-balancers";
import { checkNodes } from "./nodes";
import { checkPermissions } from "./permissions";
import { checkReserve } from "./reserve";
import { checkRoom } from "./room";
import { checkRouteOwners, checkRouter, checkRouterUsers } from "./router";
import { checkStorage } from "./storage";
import { checkOtherOwners, checkPriorityClasses } from "./system";

/** By what each looks at. */
const CHECKS: Readonly<Record<string, Check>> = {
  "the seed's version": checkVersion,
  permissions: checkPermissions,
  "priority classes": checkPriorityClasses,
  "other owners of the system objects": checkOtherOwners,
  "storage classes": checkStorage,
  "nodes and zones": checkNodes,
  "room for the control plane's pods": checkRoom,
  "room for the capacity reserve": checkReserve,
  "the CRDs for monitoring and autoscaling": checkDefinitions,
  "ports for load balancers": checkHostPorts,
  "changes to load balancers": checkFixedSettings,
  "the router": checkRouter,
  "the owners of the router's names": checkRouteOwners,
  "the router's users": checkRouterUsers,
  "network policies": checkLeftoverPolicies,
};

/** All that stands between a seed and what is to run on it. Changes nothing. */
export async function findingsOn(api: KubeApi, demand: Demand): Promise<Finding[]> {
  const seed = new SeedReader(api);
  const found = Object.entries(CHECKS).map(([subject, check]) =>
    check(seed, demand).catch((error: Error): Finding[] => {
      const remedy = isForbidden(error) ? "grant that permission, or check it yourself" : "try again";
      const message = `not checked: ${subject} (${error.message}); ${remedy}`;
      return [{ path: "seed", message, warning: true }];
    }),
  );
  return (await Promise.all(found)).flat();
}
