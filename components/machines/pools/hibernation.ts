/** The two operations by which a shoot that falls asleep loses its machines. */
import * as pulumi from "@pulumi/pulumi";
import { API_SERVER } from "../../kubernetes/names";
import { type Connection, KubeApi } from "../../runtime/api";
import type { Gate } from "../../runtime/gate";
import { addOperation, type Operation } from "../../runtime/operation";
import { type Workload, workloadPath } from "../../runtime/rollout";
import { foreignDeployments } from "./checks";
import { stopVolumeUsers } from "./volumes";

export interface ControlPlaneHome {
  readonly connection: pulumi.Output<Connection> | undefined;
  readonly namespace: string;
}

/** For an operation inside the shoot that is due for as long as its API server runs, which stops only after the machines have gone. */
export function whileAwake(
  shoot: pulumi.Output<Connection> | undefined,
  seed: ControlPlaneHome,
  does: string,
): Pick<Operation<Connection & { host?: Connection }>, "connection" | "pending"> {
  return {
    connection: shoot && pulumi.all([shoot, seed.connection]).apply(([own, host]) => ({ ...own, host })),
    async pending(_, { host }) {
      const path = workloadPath({ kind: "Deployment", namespace: seed.namespace, name: API_SERVER });
      const apiServer = host && (await (await KubeApi.connect(host)).get<Workload>(path));
      return !host || apiServer?.spec?.replicas ? does : undefined;
    },
  };
}

export interface DiskUsersArgs {
  readonly shoot: string;
  readonly connection: pulumi.Output<Connection>;
  readonly seed: ControlPlaneHome;
  /** The names of the pools' MachineDeployments. */
  readonly pools: readonly string[];
}

/** Must open before the pools are emptied. A dead API is left for their own operation to report. */
export function stopDiskUsers(
  parent: pulumi.Resource | undefined,
  { shoot, connection, seed, pools }: DiskUsersArgs,
  after: Gate,
): Gate {
  return addOperation(
    parent,
    {
      shoot,
      name: "stop-disk-users",
      ...whileAwake(connection, seed, "cordons every machine's node, and stops the pods that have disks"),
      async run(api) {
        // Asked first, so that a hibernation which is refused has touched no node.
        const refusal = await foreignDeployments(api, pools).catch(() => undefined);
        if (refusal) return `shoots.${shoot}.hibernated: ${refusal}`;
        const left = await stopVolumeUsers(api).catch((error: Error) => error.message);
        if (left)
          await pulumi.log.warn(`shoots.${shoot}.hibernated: pods with disks may not have stopped cleanly: ${left}`);
        return undefined;
      },
    },
    after,
  );
}
