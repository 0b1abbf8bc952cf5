import { z } from "zod";
import { cloudSchema } from "./cloud";
import { apiServerSchema, controllerManagerSchema, schedulerSchema } from "./control-plane";
import { coreAddonFields, kubeProxySchema } from "./core-addons";
import { endpointSchema } from "./endpoint";
import { etcdSchema } from "./etcd";
import { dnsLabel, duration, image, objectName, ranges, resources, setOf, version } from "./fields";
import { optionalAddonFields } from "./optional-addons";
import { rotationSchema } from "./rotation";
import { workerFields } from "./workers";

export const shootSchema = z.strictObject({
  version: version.describe("The Kubernetes version, in full and quoted."),
  namespace: dnsLabel.optional().describe("The control plane's namespace on the seed. Default: `shoot--<stack>--<name>`. It cannot change later."),
  deletionProtection: z.boolean().default(true).describe("Refuse to delete the namespace, volumes, keys and pools."),
  endpoint: endpointSchema.prefault({}),
  networks: z.strictObject({
    pods: ranges.default("100.96.0.0/11").describe("The pod range, or one for each IP family. It cannot change later."),
    services: ranges.default("100.64.0.0/13").describe("The service range, or one for each IP family. It cannot change later."),
    nodes: ranges.optional().describe("The range of the nodes' own addresses."),
  }).prefault({}),
  clusterDomain: objectName.default("cluster.local").describe("The DNS domain of Services. It cannot change later."),
  workerless: z.boolean().default(false).describe("An API with no nodes, addons or scheduler."),
  highAvailability: z.enum(["none", "node", "zone"]).default("none").describe("The failure that the control plane survives."),
  hibernated: z.boolean().default(false).describe("Remove the machines and stop the control plane, keeping volumes and keys."),
  allowPrivilegedContainers: z.boolean().default(false).describe("Default to the privileged Pod Security level instead of baseline."),
  etcd: etcdSchema.prefault({}),
  certificates: z.strictObject({
    validity: duration.default("8760h").describe("How long a certificate is valid. Any `up` past half of it renews it."),
  }).prefault({}),
  rotation: rotationSchema.prefault({}),
  kubeAPIServer: apiServerSchema.prefault({}),
  kubeControllerManager: controllerManagerSchema.prefault({}),
  kubeScheduler: schedulerSchema.prefault({}),
  kubeProxy: kubeProxySchema.prefault({}),
  images: z.record(z.string(), image).default({}).describe("Whole image references, by image name."),
  imagePullSecrets: setOf(objectName).default([]).describe("Secrets inside the shoot, in each addon's namespace, that addons' images are pulled with."),
  resources: z.record(z.string(), resources).default({}).describe("Requests and limits, by container name. Each replaces the container's own."),
  cloud: cloudSchema,
  ...workerFields,
  addons: z.strictObject({ ...coreAddonFields, ...optionalAddonFields }).prefault({}),
});

export type ShootConfig = z.input<typeof shootSchema>;
export type ShootSpec = z.output<typeof shootSchema>;
