import assert from "node:assert/strict";
import { CLOUDS } from "../../components/clouds";
import { cloudSchema } from "../../components/spec/cloud";
import { exampleOf } from "../support/clouds";
import { assertLines, stackLines } from "../support/problems";

/** What a provider's example is told after these changes. No line may quote a credential. */
function linesFor(provider, { cloud = {}, machine = {}, credentials = {}, ...rest }: any = {}) {
  const { shoot, credentials: given } = exampleOf(provider);
  const workers = { default: { machine: { ...shoot.workers.default.machine, ...machine } } };
  const config = {
    shoots: { web: { ...shoot, cloud: { ...shoot.cloud, ...cloud }, workers, ...rest } },
    credentials: { web: { ...given, ...credentials } },
  };
  const lines = stackLines(JSON.parse(JSON.stringify(config))).map((line) => line.replace("shoots.web.", ""));
  assert.doesNotMatch(lines.join("\n"), /canary/);
  return lines;
}

const NO_APPLICATION = { applicationCredentialID: undefined, applicationCredentialSecret: undefined };
const routed = { addons: { calico: { encapsulation: "none" } } };
const chartWith = (key) => ({
  addons: {
    charts: [
      { name: "db", repository: "https://charts.example.com", version: "1.0.0", secretValues: { password: key } },
    ],
  },
});

const CASES: [string, string, object, ...RegExp[]][] = [
  [
    "refuses Packet with the reason",
    "hetzner",
    { cloud: { provider: "packet" } },
    /^cloud\.provider: "packet" .*closed.*hetzner/,
  ],
  ["suggests a provider", "hetzner", { cloud: { provider: "hetzer" } }, /^cloud\.provider: .*did you mean hetzner/],
  ["refuses another cloud's setting", "hetzner", { cloud: { region: "fra1" } }, /^cloud\.region: is not a known key/],
  ["names a missing setting", "aws", { cloud: { vpcId: undefined } }, /^cloud\.vpcId: is missing/],
  [
    "does not quote a URL with a login",
    "vsphere",
    { cloud: { endpoint: "https://me:canary@vc.example.com" } },
    /^cloud\.endpoint: is not a URL without a user/,
  ],
  [
    "warns of Hetzner without a network",
    "hetzner",
    { cloud: { network: undefined } },
    /^warning: cloud\.network: .*public addresses/,
  ],
  [
    "refuses a cloud for a workerless shoot",
    "hetzner",
    { workerless: true, workers: {}, networks: {} },
    /^cloud\.provider: a workerless shoot/,
  ],
  [
    "refuses a default class that does not exist",
    "aws",
    { cloud: { storage: { defaultClass: "gp3" } } },
    /^cloud\.storage\.defaultClass: "gp3" .*gp2/,
  ],

  [
    "names a missing credential and the command",
    "hetzner",
    { credentials: { token: undefined } },
    /^credentials\.web\.token: is missing.*pulumi config set --secret/,
  ],
  [
    "says whose a wrong credential is",
    "aws",
    { credentials: { token: "canary" } },
    /^credentials\.web\.token: is a credential of hetzner or digitalocean, but aws/,
  ],
  [
    "suggests a credential's key",
    "hetzner",
    { credentials: { token: undefined, tokn: "canary" } },
    /tokn: .*did you mean token/,
    /token: is missing/,
  ],
  [
    "refuses a cloud's credential without a cloud",
    "hetzner",
    { cloud: { provider: "none", location: undefined, network: undefined }, workers: {} },
    /token: .*provider is none/,
  ],
  [
    "allows the backups' credentials",
    "hetzner",
    { credentials: { s3AccessKeyID: "canary-1", s3SecretAccessKey: "canary-2" } },
  ],
  ["allows a key that a chart reads", "hetzner", { ...chartWith("db"), credentials: { db: "canary" } }],
  [
    "keeps the cloud's credential from a chart",
    "hetzner",
    chartWith("token"),
    /^credentials\.web\.token: is the cloud's credential/,
  ],
  [
    "takes OpenStack's password login",
    "openstack",
    {
      credentials: {
        ...NO_APPLICATION,
        username: "canary-1",
        password: "canary-2",
        domain: "canary-3",
        projectID: "canary-4",
      },
    },
  ],
  [
    "completes the login that was begun",
    "openstack",
    { credentials: { ...NO_APPLICATION, username: "canary-1", password: "canary-2" } },
    /domain: is missing/,
    /projectName: is missing/,
  ],
  [
    "refuses two logins at once",
    "openstack",
    { credentials: { password: "canary" } },
    /^credentials\.web\.password: does not go with/,
  ],
  [
    "refuses a path in the place of a key file",
    "gcp",
    { credentials: { serviceAccount: "./canary.json" } },
    /serviceAccount: is not the content of a JSON key file/,
  ],
  [
    "refuses a path in the place of a kubeconfig",
    "kubevirt",
    { credentials: { kubeconfig: "/home/canary/config" } },
    /kubeconfig: is not the content/,
  ],
  [
    "refuses a vSphere user without a domain",
    "vsphere",
    { credentials: { username: "canary" } },
    /username: is not a user with its domain/,
  ],

  [
    "warns that there are no volumes without the driver's credential",
    "digitalocean",
    { credentials: { storageToken: undefined } },
    /^warning: credentials\.web\.storageToken: .*no volumes/,
  ],
  [
    "does not warn when volumes are not wanted",
    "digitalocean",
    { cloud: { storage: { enabled: false } }, credentials: { storageToken: undefined } },
  ],
  [
    "refuses the cloud's credential as the driver's",
    "digitalocean",
    { credentials: { token: "canary", storageToken: "canary" } },
    /storageToken: is the same as token/,
  ],
  [
    "refuses half of the driver's credential",
    "alibaba",
    { credentials: { storageAccessKeySecret: undefined } },
    /^credentials\.web\.storageAccessKeySecret: is missing/,
  ],

  [
    "names a missing and an unknown machine field",
    "digitalocean",
    { machine: { size: undefined, sise: "s" } },
    /^workers\.default\.machine\.size: is missing/,
    /machine\.sise: .*did you mean size/,
  ],
  [
    "refuses a credential among a machine's fields",
    "hetzner",
    { machine: { token: "canary" } },
    /^workers\.default\.machine\.token: is not a known key/,
  ],
  [
    "wants one datastore",
    "vsphere",
    { machine: { datastoreCluster: "all" } },
    /^workers\.default\.machine\.datastore: exactly one/,
  ],
  [
    "wants a size for KubeVirt's machines",
    "kubevirt",
    {
      machine: { virtualMachine: { template: { primaryDisk: { osImage: "a", size: "1Gi", storageClassName: "b" } } } },
    },
    /virtualMachine: gives the machines no single size/,
  ],

  [
    "refuses pods without an overlay where no routes are made",
    "hetzner",
    routed,
    /^addons\.calico\.encapsulation: none needs routes/,
  ],
  ["wants Azure's route table for them", "azure", routed, /^cloud\.routeTableName: is missing/],
  [
    "warns that Azure's machines do not forward them",
    "azure",
    { ...routed, cloud: { routeTableName: "web" } },
    /^warning: addons\.calico\.encapsulation: .*forward IP/,
  ],
];

describe("the cloud block and its credentials", () => {
  it("accepts every example without a warning, and parses it to itself", () => {
    for (const provider of Object.keys(CLOUDS)) {
      assert.deepEqual(linesFor(provider), [], provider);
      const parsed = cloudSchema.parse(exampleOf(provider).shoot.cloud);
      assert.deepEqual(cloudSchema.parse(parsed), parsed);
    }
  });

  for (const [title, provider, change, ...patterns] of CASES)
    it(title, () => assertLines(linesFor(provider, change), ...patterns));
});
