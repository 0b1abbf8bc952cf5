import type { KubeApi } from "../runtime/api";
import { type Workload, workloadPath } from "../runtime/rollout";
import { MACHINE_CONTROLLER, machinePath } from "./names";
import { listed, type Machine } from "./pools/checks";
import { POOL_LABEL } from "./pools/template";

/** Whether a shoot's namespace on the seed has a machine-controller that is meant to run. */
export async function runsMachineController(seed: KubeApi, namespace: string): Promise<boolean> {
  const deployment = await seed.get<Workload>(
    workloadPath({ kind: "Deployment", namespace, name: MACHINE_CONTROLLER }),
  );
  return deployment !== undefined && deployment.spec?.replicas !== 0;
}

/** The machines that belong to no pool, and so would not go with the pools. Undefined if there are none. */
export async function ownMachines(shoot: KubeApi): Promise<string | undefined> {
  const machines = await shoot.list<Machine>(machinePath("machines"));
  const names = machines
    .filter(({ metadata }) => !metadata.labels?.[POOL_LABEL])
    .map(({ metadata }) => metadata.name ?? "");
  return names.length > 0 ? listed(names) : undefined;
}
