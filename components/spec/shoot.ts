import { z } from "zod";
import { SIZE_NAMES } from "../kubernetes/sizes";
import { parseDuration } from "../kubernetes/units";
import { accessSchema } from "./access";
import { cloudSchema } from "./cloud";
import { apiServerSchema, controllerManagerSchema, schedulerSchema } from "./control-plane";
import { coreAddonFields, kubeProxySchema } from "./core-addons";
import { endpointSchema } from "./endpoint";
import { etcdSchema } from "./etcd";
import { kubeletSchema } from "./kubelet";
import { podSecuritySchema } from "./pod-security";
import {
  dnsLabel,
  image,
  labelKey,
  labelValue,
  objectName,
  placement,
  resources,
  setOf,
  text,
  version,
} from "./fields";
import { networksSchema } from "./networks";
import { optionalAddonFields } from "./optional-addons";
import { rotationSchema } from "./rotation";
import { hibernationSchema, maintenanceSchema } from "./schedules";
import { upgradeFields } from "./upgrade";
import { workerFields } from "./workers-fields";

/** The CAs last ten years, and nothing that they sign can outlive them. */
const validity = text((value) => {
  const seconds = parseDuration(value) ?? 0;
  return seconds >= 60 && seconds <= 87_600 * 3600;
}, "is not a duration between 1m and 87600h; use h, m and s, such as 2160h for 90 days");

/** Selectors, network policies, Pod Security and rollouts rest on these. */
const RESERVED_KEY =
  /^(app|role|pod-template-hash|controller-revision-hash|app\.kubernetes\.io\/version|kubernetes\.io\/metadata\.name|(checksum|pulumi\.com|seedbed\.io|(networking\.)?gardener\.cloud|(pod-security|batch|statefulset)\.kubernetes\.io)\/.*)$/;
const ownKey = labelKey.refine(
  (key) => !RESERVED_KEY.test(key),
  "is a key that Seedbed or Kubernetes sets; choose another",
);

const replicas = (program: string) =>
  z.int().min(1).max(32).optional().describe(`Pods of the ${program}. Default: 1, or 2 with high availability.`);

export const shootSchema = z.strictObject({
  version: version.describe("The Kubernetes version, in full and quoted."),
  ...upgradeFields,
  allowUnsupportedMinor: text(/^1\.\d+$/, 'is not a minor; write one such as "1.38"')
    .optional()
    .describe("A minor that is newer than the supported ones, to run it at your own risk."),
  namespace: dnsLabel
    .optional()
    .describe("The control plane's namespace on the seed. Default: `shoot--<stack>--<name>`. It cannot change later."),
  deletionProtection: z.boolean().default(true).describe("Refuse to delete the namespace, volumes, keys and pools."),
  endpoint: endpointSchema.prefault({}).describe("Where users and nodes reach the API."),
  networks: networksSchema.prefault({}).describe("The shoot's address ranges."),
  clusterDomain: objectName.default("cluster.local").describe("The DNS domain of Services. It cannot change later."),
  workerless: z.boolean().default(false).describe("An API with no nodes, addons or scheduler."),
  size: z
    .enum(SIZE_NAMES)
    .default("small")
    .describe("Requests, limits and rates for up to 50, 500 or 2,000 nodes. `resources` and `extraArgs` win over it."),
  highAvailability: z
    .enum(["none", "node", "zone"])
    .default("none")
    .describe("The failure that the control plane survives."),
  placement: placement.default({}).describe("The seed's nodes that the control plane and its jobs run on."),
  labels: z.record(ownKey, labelValue).optional().describe("Labels of its namespace, workloads and pods on the seed."),
  annotations: z.record(ownKey, z.string()).optional().describe("Annotations of the same."),
  replicas: z
    .strictObject({
      "kube-apiserver": replicas("API server"),
      "kube-controller-manager": replicas("controller manager"),
      "kube-scheduler": replicas("scheduler"),
      etcd: z
        .never({ error: "follows highAvailability, which gives it three members; set that instead" })
        .optional()
        .describe("Refused: use `highAvailability`."),
    })
    .optional(),
  access: accessSchema.optional().describe("Who may do what, by the names that the API server sees."),
  podSecurity: podSecuritySchema.optional().describe("Pod Security in namespaces that have no label for it."),
  hibernated: z
    .boolean()
    .optional()
    .describe(
      "Remove the machines and stop the control plane, keeping volumes and keys. Either value wins over a schedule.",
    ),
  hibernation: hibernationSchema.optional().describe("Sleeps and wakes by the clock."),
  maintenance: maintenanceSchema
    .optional()
    .describe("When `seedbed reconcile` may restart etcd, replace machines or drain hosts. Default: at any time."),
  allowPrivilegedContainers: z
    .boolean()
    .default(false)
    .describe("Default to the privileged Pod Security level instead of baseline."),
  etcd: etcdSchema.prefault({}).describe("The shoot's database."),
  certificates: z
    .strictObject({
      validity: validity
        .default("8760h")
        .describe("How long a certificate is valid. Any `up` past half of it renews it."),
    })
    .prefault({})
    .describe("The certificates that the shoot's CAs sign."),
  rotation: rotationSchema.prefault({}).describe("Replaces the shoot's keys, in three phases each."),
  kubeAPIServer: apiServerSchema.prefault({}).describe("Settings of the API server."),
  kubeControllerManager: controllerManagerSchema.prefault({}).describe("Settings of the controller manager."),
  kubeScheduler: schedulerSchema.prefault({}).describe("Settings of the scheduler."),
  kubeProxy: kubeProxySchema.prefault({}).describe("Settings of kube-proxy."),
  kubelet: kubeletSchema.optional().describe("Settings of the kubelets, on your own machines and in pools."),
  images: z.record(z.string(), image).default({}).describe("Whole image references, by image name."),
  imagePullSecrets: setOf(objectName)
    .default([])
    .describe("Secrets inside the shoot, in each addon's namespace, that addons' images are pulled with."),
  resources: z
    .record(z.string(), resources)
    .default({})
    .describe("Requests and limits, by container name. Each replaces the container's own."),
  saveMemory: z
    .boolean()
    .optional()
    .describe(
      "Collect garbage more often, which trades latency for memory. Default: only in the controller manager and the scheduler, " +
        "which no request waits for. `true` adds etcd and the API server.",
    ),
  cloud: cloudSchema,
  ...workerFields,
  addons: z
    .strictObject({ ...coreAddonFields, ...optionalAddonFields })
    .prefault({})
    .describe("What runs inside the shoot."),
});

export type ShootConfig = z.input<typeof shootSchema>;
export type ShootSpec = z.output<typeof shootSchema>;
