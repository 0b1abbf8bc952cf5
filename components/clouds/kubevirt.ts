import { z } from "zod";
import { READ } from "../kubernetes/names";
import { type Credentials, defineCloud } from "./cloud";
import { settingsOf, word } from "./fields";
import { decoded } from "./formats";
import { CSI_ENDPOINT, FILES, KUBECONFIG } from "./parts";

// Checked against kubevirt/cloud-provider-kubevirt v0.6.0. The driver's makers tag no release: the image is a downstream
// build, and its flags were checked against kubevirt/csi-driver at commit 27b52aa2.
const CONTROLLER_MANAGER = "quay.io/kubevirt/kubevirt-cloud-controller-manager:v0.6.0";
const DRIVER = "quay.io/kubermatic/kubevirt-csi-driver:v0.4.5";

const HOST = `${FILES}/host-kubeconfig`;
const files = { "host-kubeconfig": ({ kubeconfig }: Credentials) => decoded(kubeconfig) };

const matcher = z.strictObject({
  name: word.describe("Its name."),
  kind: word.optional().describe("Default: the cluster-wide kind."),
});
const disk = {
  size: word.describe("Such as `30Gi`."),
  storageClassName: word.describe("A storage class of the host cluster."),
  storageAccessType: z
    .enum(["ReadWriteOnce", "ReadWriteMany"])
    .optional()
    .describe("Live migration needs `ReadWriteMany`."),
};

const virtualMachine = z
  .strictObject({
    instancetype: matcher.optional().describe("Instead of the template's CPUs and memory."),
    preference: matcher.optional().describe("A preference of the host cluster."),
    template: z
      .strictObject({
        cpus: word.optional().describe('CPUs to reserve, such as `"2"`.'),
        vcpus: z
          .strictObject({ cores: z.int().min(1).describe("Virtual cores.") })
          .optional()
          .describe("Instead of `cpus`."),
        memory: word.optional().describe("Such as `4Gi`."),
        primaryDisk: z
          .strictObject({
            osImage: word.describe("Where the image is: a URL, or a PVC's name."),
            source: z.enum(["http", "registry", "pvc"]).default("http").describe("What `osImage` is."),
            ...disk,
          })
          .describe("The boot disk."),
        secondaryDisks: z.array(z.strictObject(disk)).optional().describe("More disks."),
      })
      .describe("The machines' hardware."),
    dnsPolicy: z.enum(["ClusterFirst", "Default"]).optional().describe("Of the machines' pods."),
    evictionStrategy: z.enum(["External", "LiveMigrate"]).optional().describe("What draining a host does."),
  })
  .refine(
    ({ instancetype, template: { memory, cpus, vcpus } }) =>
      instancetype ?? (memory && (cpus === undefined) !== (vcpus === undefined)),
    {
      error:
        "gives the machines no single size; set instancetype, or template.memory with one of template.cpus and template.vcpus",
    },
  );

export const kubevirt = defineCloud({
  settings: settingsOf("kubevirt", {
    namespace: word.describe("The host cluster's namespace for this shoot's machines, volumes and load balancers."),
    infraStorageClassName: word
      .optional()
      .describe("The host cluster's class behind the shoot's volumes. Default: the host's default."),
  }),
  onPremises: true,
  home: ["namespace"],
  credentials: [["kubeconfig"]],
  credentialForms: {
    kubeconfig: {
      test: (value) => /\bclusters"?\s*:/.test(decoded(value)),
      form: "the content of a kubeconfig, plain or in base64",
    },
  },
  variables: ({ namespace }, { kubeconfig }) => ({ KUBEVIRT_KUBECONFIG: kubeconfig, POD_NAMESPACE: namespace }),
  newerVariables: ["POD_NAMESPACE"],

  machine: z.strictObject({
    virtualMachine: virtualMachine.describe("The machines."),
    topologySpreadConstraints: z
      .array(
        z.strictObject({
          maxSkew: word.describe('Such as `"1"`.'),
          topologyKey: word.describe("A label of the hosts."),
          whenUnsatisfiable: z.enum(["DoNotSchedule", "ScheduleAnyway"]).describe("As for a pod."),
        }),
      )
      .optional()
      .describe("How the machines are spread over hosts."),
  }),
  machineProvider: "kubevirt",
  loginFields: {
    "auth.kubeconfig": "unset",
    // These send a Secret of the host cluster to the image's server.
    "virtualMachine.template.primaryDisk.dataVolumeSecretRef": "unset",
    "virtualMachine.template.primaryDisk.extraHeadersSecretRef": "unset",
  },
  metadata: [],
  operatingSystems: ["ubuntu", "flatcar", "rhel", "rockylinux"],
  // Load balancers select machines by the cluster's name.
  providerSpec: (_, machine, clusterID) => ({ clusterName: clusterID, ...machine }),

  controllerManager: ({ namespace }) => ({
    image: CONTROLLER_MANAGER,
    command: ["/bin/kubevirt-cloud-controller-manager"],
    flags: { "cloud-provider": "kubevirt", "cloud-config": `${FILES}/cloud.conf` },
    // Without it, a Service with `externalTrafficPolicy: Local` is sent to every machine, and those without a pod drop the traffic.
    moreControllers: ["kubevirt_eps_controller"],
    permissions: { "discovery.k8s.io:endpointslices": READ },
    files: {
      ...files,
      "cloud.conf": () =>
        JSON.stringify({
          kubeconfig: HOST,
          namespace,
          loadBalancer: { enabled: true, enableEPSController: true },
          // Zones come from the host's nodes, which a credential for one namespace cannot read.
          instancesV2: { enabled: true, zoneAndRegionEnabled: false },
        }),
    },
  }),

  storage: {
    driver: "csi.kubevirt.io",
    spec: { podInfoOnMount: true },
    classes: ({ infraStorageClassName }) => [{ name: "kubevirt", parameters: { infraStorageClassName, bus: "scsi" } }],
    controller: ({ namespace }, { id }) => ({
      image: DRIVER,
      flags: {
        endpoint: CSI_ENDPOINT,
        "infra-cluster-kubeconfig": HOST,
        "infra-cluster-namespace": namespace,
        "infra-cluster-labels": `cluster-name=${id}`,
        "tenant-cluster-kubeconfig": KUBECONFIG,
        "run-node-service": false,
      },
      files,
    }),
    node: () => ({
      image: DRIVER,
      args: ["--node-name=$(KUBE_NODE_NAME)"],
      flags: { endpoint: CSI_ENDPOINT, "run-controller-service": false },
      hostPaths: { "/run/udev": "/run/udev" },
      permissions: { nodes: ["get"] },
    }),
  },
});
