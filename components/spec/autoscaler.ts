import { z } from "zod";
import { duration } from "./fields";

/** Each key is a flag of cluster-autoscaler, in camel case. */
export const autoscalerSchema = z
  .strictObject({
    expander: z.enum(["least-waste", "most-pods", "random"]).describe("Which pool grows. Default: `least-waste`."),
    scanInterval: duration.describe("How often it looks. Default: `10s`."),
    newPodScaleUpDelay: duration.describe("How old a waiting pod must be to count. Default: any age."),
    maxNodeProvisionTime: duration.describe("How long a new machine may take. Default: `15m`."),
    scaleDownUnneededTime: duration.describe("How long a node must be unneeded before it goes. Default: `10m`."),
    scaleDownDelayAfterAdd: duration.describe("How long after growing nothing shrinks. Default: `10m`."),
    scaleDownDelayAfterDelete: duration.describe("The pause after a node has gone. Default: none."),
    scaleDownDelayAfterFailure: duration.describe("The pause after shrinking has failed. Default: `3m`."),
    scaleDownUtilizationThreshold: z
      .number()
      .min(0)
      .max(1)
      .describe("The share of requests below which a node may go. Default: 0.5."),
    maxGracefulTerminationSec: z.int().min(0).describe("How long it waits for a node's pods to stop. Default: 600."),
    skipNodesWithLocalStorage: z.boolean().describe("Keep nodes whose pods have local storage. Default: true."),
    skipNodesWithSystemPods: z.boolean().describe("Keep nodes with pods of `kube-system`. Default: false."),
    balanceSimilarNodeGroups: z.boolean().describe("Grow like pools evenly. Default: true if a pool has `zones`."),
  })
  .partial();

export type AutoscalerSpec = z.output<typeof autoscalerSchema>;
