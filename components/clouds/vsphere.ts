import { z } from "zod";
import { READ } from "../kubernetes/names";
import { defineCloud } from "./cloud";
import { gigabytes, httpURL, settingsOf, word, words } from "./fields";
import { ini, quoted } from "./formats";
import { perMinor } from "./images";
import { CSI_ENDPOINT, FILES, KUBECONFIG } from "./parts";

// Checked against kubernetes/cloud-provider-vsphere at each tag below up to 1.36, and kubernetes-sigs/vsphere-csi-driver v3.7.1.
const CONTROLLER_MANAGER = perMinor("registry.k8s.io/cloud-pv-vsphere/cloud-provider-vsphere", {
  30: "v1.30.2",
  31: "v1.31.1",
  32: "v1.32.2",
  33: "v1.33.1",
  34: "v1.34.0",
  35: "v1.35.1",
  36: "v1.36.0",
  37: "v1.37.0",
});
const DRIVER = "registry.k8s.io/csi-vsphere/driver:v3.7.1";
const SYNCER = "registry.k8s.io/csi-vsphere/syncer:v3.7.1";

const FEATURES = "internal-feature-states.csi.vsphere.vmware.com";
const flags = { "fss-name": FEATURES, "fss-namespace": "kube-system" };
const variables = { CSI_ENDPOINT, CSI_NAMESPACE: "kube-system", X_CSI_SPEC_DISABLE_LEN_CHECK: "true" };
const onSeed = { ...variables, KUBECONFIG, VSPHERE_CSI_CONFIG: `${FILES}/csi-vsphere.conf` };

function vCenter(endpoint: string): { server: string; port: number } {
  const { hostname, port } = new URL(endpoint);
  return { server: hostname, port: Number(port || 443) };
}

export const vsphere = defineCloud({
  settings: settingsOf("vsphere", {
    endpoint: httpURL.describe("vCenter's URL, without `/sdk`."),
    datacenter: word.describe("Where the machines go."),
    allowInsecure: z.boolean().default(false).describe("Do not verify vCenter's certificate."),
    storagePolicy: word
      .optional()
      .describe("The storage policy of volumes. Default: any datastore that all nodes share."),
  }),
  doubts: ({ allowInsecure }) => ({
    allowInsecure: allowInsecure
      ? "true lets anyone on the path to vCenter read the password; give vCenter a certificate from a public CA"
      : undefined,
  }),
  onPremises: true,
  home: ["endpoint", "datacenter"],
  credentials: [["username", "password"]],
  credentialForms: {
    username: {
      test: (value) => /^[\w.-]+[\\@][\w.-]+$/.test(value),
      form: "a user with its domain, as in name@vsphere.local",
    },
  },
  variables: ({ endpoint, allowInsecure }, { username, password }) => ({
    VSPHERE_ADDRESS: endpoint,
    VSPHERE_USERNAME: username,
    VSPHERE_PASSWORD: password,
    VSPHERE_ALLOW_INSECURE: allowInsecure ? "true" : undefined,
  }),
  newerVariables: ["VSPHERE_ALLOW_INSECURE"],

  machine: z
    .strictObject({
      templateVMName: word.describe(
        "A template of the pool's operating system, with one disk and `disk.EnableUUID` set.",
      ),
      datastore: word.optional().describe("Where the disks go."),
      datastoreCluster: word.optional().describe("Instead of `datastore`."),
      cluster: word.optional().describe("The compute cluster."),
      folder: word.optional().describe("The machines' folder."),
      resourcePool: word.optional().describe("The machines' resource pool."),
      networks: words.optional().describe("Default: the template's."),
      cpus: z.int().min(1).default(2).describe("Virtual CPUs."),
      memoryMB: z.int().min(1).default(4096).describe("Memory, in MB."),
      diskSizeGB: gigabytes.optional().describe("Default: the template's."),
      vmAntiAffinity: z
        .boolean()
        .optional()
        .describe("Keep the machines on different hosts of `cluster`. Default: false."),
      vmGroup: word.optional().describe("A VM group of `cluster` to join."),
    })
    .refine(({ datastore, datastoreCluster }) => (datastore === undefined) !== (datastoreCluster === undefined), {
      path: ["datastore"],
      error: "exactly one of datastore and datastoreCluster is needed; set one and not the other",
    }),
  machineProvider: "vsphere",
  loginFields: { vsphereURL: "unset", allowInsecure: "unset" },
  metadata: [],
  operatingSystems: ["ubuntu", "flatcar", "rhel", "rockylinux"],
  providerSpec: ({ datacenter }, machine) => ({ datacenter, ...machine }),

  controllerManager: ({ endpoint, datacenter, allowInsecure: insecureFlag }) => ({
    image: CONTROLLER_MANAGER,
    command: ["/bin/vsphere-cloud-controller-manager"],
    flags: { "cloud-provider": "vsphere", "cloud-config": `${FILES}/vsphere.conf` },
    files: {
      "vsphere.conf": ({ username: user, password }) =>
        JSON.stringify({
          // Without a directory to fall back on, it watches all the shoot's Secrets.
          global: { secretsDirectory: "/tmp" },
          vcenter: { main: { ...vCenter(endpoint), user, password, datacenters: [datacenter], insecureFlag } },
        }),
    },
  }),

  storage: {
    driver: "csi.vsphere.vmware.com",
    spec: { podInfoOnMount: false },
    configMaps: {
      [FEATURES]: {
        "trigger-csi-fullsync": "false",
        "pv-to-backingdiskobjectid-mapping": "false",
        "high-pv-node-density": "false",
      },
    },
    classes: ({ storagePolicy }) => [{ name: "vsphere-csi", parameters: { storagepolicyname: storagePolicy } }],
    controller: ({ endpoint, datacenter, allowInsecure }, { id }) => ({
      image: DRIVER,
      flags,
      variables: { ...onSeed, X_CSI_MODE: "controller", X_CSI_SERIAL_VOL_ACCESS_TIMEOUT: "3m" },
      files: {
        "csi-vsphere.conf": ({ username, password }) =>
          ini({
            // Without a distribution, the syncer looks for the cluster that its pod runs in.
            Global: { "cluster-id": id, "cluster-distribution": "Seedbed" },
            [`VirtualCenter ${quoted(vCenter(endpoint).server)}`]: {
              user: username,
              password,
              port: vCenter(endpoint).port,
              datacenters: datacenter,
              "insecure-flag": allowInsecure,
            },
          }),
      },
      // Nodes report no topology, and a provisioner that expects one makes no volume.
      provisionerFlags: { "feature-gates": "Topology=false" },
      syncer: { image: SYNCER, flags, variables: onSeed, metricsPort: 2113 },
      permissions: {
        pods: READ,
        configmaps: READ,
        persistentvolumes: ["update"],
        "apiextensions.k8s.io:customresourcedefinitions": ["get", "create", "update"],
        "cns.vmware.com:csinodetopologies": [...READ, "update"],
        "cns.vmware.com:cnsvolumeoperationrequests": ["get", "list", "create", "update", "delete"],
        "cns.vmware.com:cnsvspherevolumemigrations": [...READ, "create", "update", "delete"],
        "cns.vmware.com:cnsvolumeinfoes": [...READ, "create", "delete"],
      },
    }),
    node: () => ({
      image: DRIVER,
      flags,
      variables: { ...variables, X_CSI_MODE: "node", X_CSI_SPEC_REQ_VALIDATION: "false" },
      nodeNameVariable: "NODE_NAME",
      hostPaths: { "/sys/block": "/sys/block", "/sys/devices": "/sys/devices" },
      permissions: { nodes: ["get"], "cns.vmware.com:csinodetopologies": ["get", "watch", "create", "patch"] },
      systemPermissions: { configmaps: READ },
    }),
  },
});
