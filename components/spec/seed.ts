import { z } from "zod";
import { dnsLabel, image, objectName, ranges, resourceList, setOf, stringMap, toleration, url } from "./fields";

const reserveExcessCapacity = z.strictObject({
  enabled: z.boolean().default(true).describe("Keep room free with placeholder pods, which any control plane preempts."),
  replicas: z.int().min(0).optional().describe("Pods for each config. Default: 2, or one for each of several zones."),
  image: image.optional().describe("The placeholder's image. Default: the pinned pause image."),
  configs: z.array(z.strictObject({
    resources: resourceList.describe("What each pod reserves, as both request and limit."),
    nodeSelector: stringMap.optional().describe("The nodes to reserve room on."),
    tolerations: z.array(toleration).optional().describe("Taints of those nodes."),
  })).default([{ resources: { cpu: "2", memory: "6Gi" } }]).describe("One Deployment each."),
});

export const seedSchema = z.strictObject({
  kubeconfig: z.string().min(1).optional().describe("Path of the seed's kubeconfig. Deploying needs this or `context`."),
  context: z.string().min(1).optional().describe("The seed's context in that kubeconfig, or else in your own."),
  movedFrom: z.string().optional().describe("The identity of the stack's previous seed, to confirm a move to another."),
  previousSeedFenced: z.boolean().default(false).describe("With `movedFrom`: the previous seed's controllers can no longer run. Until then, machine controllers stay stopped."),
  namespace: dnsLabel.default("garden").describe("Namespace of the seed's own objects."),
  zones: setOf(z.string().min(1)).default([]).describe("The seed's zones."),
  networks: z.strictObject({
    nodes: ranges.optional().describe("The seed's node range."),
    pods: ranges.optional().describe("The seed's pod range."),
    services: ranges.optional().describe("The seed's service range."),
  }).default({}),
  imageRegistry: image.optional().describe("Replaces the registry host of every image."),
  imagePullSecrets: setOf(objectName).default([]).describe("Secrets in `seed.namespace` that images are pulled with. Each is copied into every shoot's namespace on the seed."),
  proxy: z.strictObject({
    url: url.optional().describe("The proxy through which control planes reach the internet."),
    noProxy: setOf(z.string().min(1)).default([]).describe("Hosts, domains and ranges that are reached directly."),
  }).optional(),
  verticalPodAutoscaler: z.boolean().default(false).describe("The seed has the VerticalPodAutoscaler CRDs."),
  monitoring: z.boolean().default(false).describe("The seed has the Prometheus Operator CRDs."),
  system: z.strictObject({
    enabled: z.boolean().default(true).describe("This stack owns the seed's priority classes and capacity reserve. Only one stack on a seed should."),
    reserveExcessCapacity: reserveExcessCapacity.prefault({}),
  }).prefault({}),
});

export type SeedConfig = z.input<typeof seedSchema>;
export type SeedSpec = z.output<typeof seedSchema>;
