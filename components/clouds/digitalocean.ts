import { z } from "zod";
import { defineCloud } from "./cloud";
import { settingsOf, word, words } from "./fields";
import { CSI_ENDPOINT } from "./parts";
import { badTag } from "./tags";

// Checked against digitalocean/digitalocean-cloud-controller-manager v0.1.67 and digitalocean/csi-digitalocean v4.16.0.
const CONTROLLER_MANAGER = "docker.io/digitalocean/digitalocean-cloud-controller-manager:v0.1.67";
const DRIVER = "docker.io/digitalocean/do-csi-plugin:v4.16.0";

export const digitalocean = defineCloud({
  settings: settingsOf("digitalocean", { region: word.describe("Such as `fra1`. Droplets join its default VPC.") }),
  credentials: [["token"]],
  variables: (_, { token }) => ({ DO_TOKEN: token }),

  machine: z.strictObject({
    size: word.describe("Such as `s-2vcpu-4gb`."),
    backups: z.boolean().optional().describe("Default: false."),
    ipv6: z.boolean().optional().describe("Default: false."),
    monitoring: z.boolean().optional().describe("Install the cloud's metrics agent. Default: false."),
    tags: words.optional().describe("Tags of the droplets."),
  }),
  mismatches: (_, { tags }) => ({
    tags: badTag(tags, {
      name: /^[-\w:]{1,255}$/,
      advice: "at most 255 letters, digits, colons, dashes and underscores",
    }),
  }),
  machineProvider: "digitalocean",
  loginFields: {},
  metadata: ["169.254.169.254/32"],
  operatingSystems: ["ubuntu", "rockylinux"],
  // The cloud controller manager refuses a droplet without a private address.
  providerSpec: ({ region }, machine) => ({ region, private_networking: true, ...machine }),

  controllerManager: ({ region }) => ({
    image: CONTROLLER_MANAGER,
    command: ["/bin/digitalocean-cloud-controller-manager"],
    flags: { "cloud-provider": "digitalocean" },
    secretVariables: { DO_ACCESS_TOKEN: "token" },
    variables: { REGION: region },
  }),

  storage: {
    driver: "dobs.csi.digitalocean.com",
    spec: { podInfoOnMount: true },
    // The controller exits unless it runs on a droplet, even when it is given a region.
    credentials: ["storageToken"],
    classes: () => [
      { name: "do-block-storage" },
      { name: "do-block-storage-retain", retain: true },
      { name: "do-block-storage-xfs", parameters: { fstype: "xfs" } },
      { name: "do-block-storage-xfs-retain", parameters: { fstype: "xfs" }, retain: true },
    ],
    controller: () => ({
      image: DRIVER,
      args: ["--token=$(DIGITALOCEAN_ACCESS_TOKEN)"],
      flags: { endpoint: CSI_ENDPOINT },
      secretVariables: { DIGITALOCEAN_ACCESS_TOKEN: "storageToken" },
    }),
    node: () => ({
      image: DRIVER,
      flags: { endpoint: CSI_ENDPOINT },
      // The cloud's images would mount each new volume by themselves.
      prepare: ["rm", "-f", "/etc/udev/rules.d/99-digitalocean-automount.rules"],
      hostPaths: { "/etc/udev/rules.d": "/etc/udev/rules.d" },
    }),
  },
});
