/** The two operations by which a shoot that falls asleep loses its machines. */
import * as pulumi from "@pulumi/pulumi";
import type { Cluster, Operation } from "../../runtime/cluster";
import { runsDeployment } from "../../runtime/rollout";
import { API_SERVER } from "../../kubernetes/names";
import { stopVolumeUsers } from "./volumes";

export interface ControlPlaneHome {
  readonly cluster: Cluster;
  readonly namespace: string;
}

/** For an operation inside the shoot that is due for as long as its API server runs, which stops only after the machines have gone. */
export function whileAwake({ cluster, namespace }: ControlPlaneHome, does: string): () => Promise<string | undefined> {
  return async () => {
    const seed = await cluster.api();
    return !seed || (await runsDeployment(seed, namespace, API_SERVER)) ? does : undefined;
  };
}

/** Must come before the pools are emptied. A dead API is left for their own operation to report. */
export function stopDiskUsers(shoot: string, seed: ControlPlaneHome): Operation {
  return {
    shoot,
    name: "stop-disk-users",
    pending: whileAwake(seed, "cordons every machine's node, and stops the pods that have disks"),
    async run(api) {
      const left = await stopVolumeUsers(api).catch((error: Error) => error.message);
      if (left)
        await pulumi.log.warn(`shoots.${shoot}.hibernated: pods with disks may not have stopped cleanly: ${left}`);
      return undefined;
    },
  };
}
