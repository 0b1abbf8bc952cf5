import assert from "node:assert/strict";
import { formatProblem, parseStack } from "../../components";

const pool = (fields) => ({ workers: { a: { machine: { serverType: "cx33" }, ...fields } } });
const pods = (range, fields, more = {}) => ({ ...pool(fields), networks: { pods: range }, ...more });
const machine = (fields) => pool({ machine: fields });
const onAWS = (fields) => ({
  cloud: { provider: "aws", region: "eu-central-1", vpcId: "v", subnetId: "s" },
  ...machine({
    instanceType: "m",
    availabilityZone: "eu-central-1a",
    securityGroupIDs: ["g"],
    instanceProfile: "p",
    ...fields,
  }),
});

function validate(shoot, seed = {}) {
  const web = { version: "1.34.3", cloud: { provider: "hetzner", network: "web" }, ...pool({}), ...shoot };
  try {
    const credentials = web.cloud.provider === "none" ? undefined : { web: { token: "t".repeat(64) } };
    return parseStack({ seed, shoots: { web }, credentials }, "prod").warnings.map(formatProblem).join("\n");
  } catch (error) {
    return (error as Error).message;
  }
}

const CASES: [string, object, RegExp, object?][] = [
  ["accept a pool with only a machine", {}, /^$/],
  [
    "refuse a maximum below the minimum",
    pool({ minimum: 3, maximum: 2 }),
    /^shoots\.web\.workers\.a\.maximum: 2 is below the minimum of 3/,
  ],
  [
    "refuse growing from zero blindly",
    pool({ minimum: 0, maximum: 2 }),
    /^shoots\.web\.workers\.a\.capacity: is missing/,
  ],
  ["accept an empty pool", pool({ minimum: 0 }), /^$/],
  ["refuse an update that can never move", pool({ maxSurge: "0%" }), /^shoots\.web\.workers\.a\.maxSurge: /],
  [
    "refuse a kubelet of a newer minor",
    pool({ version: "1.35.0" }),
    /^shoots\.web\.workers\.a\.version: 1\.35\.0 is newer/,
  ],
  [
    "refuse a kubelet of a newer patch",
    pool({ version: "v1.34.10" }),
    /^shoots\.web\.workers\.a\.version: 1\.34\.10 is newer/,
  ],
  ["accept a kubelet three minors older", pool({ version: "1.31.0" }), /^$/],
  [
    "refuse one four minors older",
    pool({ version: "1.30.14" }),
    /^shoots\.web\.workers\.a\.version: .*use 1\.31 or later/,
  ],
  [
    "refuse an operating system that the cloud lacks",
    pool({ operatingSystem: "amzn2" }),
    /^shoots\.web\.workers\.a\.operatingSystem: .*use ubuntu or rockylinux/,
  ],
  [
    "refuse another DNS domain with the built-in profiles",
    { clusterDomain: "web.internal" },
    /^shoots\.web\.workers\.a\.operatingSystemProfile: /,
  ],
  [
    "accept it with the user's own",
    { clusterDomain: "web.internal", ...pool({ operatingSystemProfile: "mine" }) },
    /^$/,
  ],
  [
    "refuse more nodes than the pod range holds",
    pods("100.96.0.0/23", { minimum: 1, maximum: 3 }),
    /^shoots\.web\.networks\.pods: .* holds 2 nodes of \/24 .* 3;/,
  ],
  [
    "count with the node mask",
    pods("100.96.0.0/23", { minimum: 3 }, { kubeControllerManager: { nodeCIDRMaskSize: 25 } }),
    /^$/,
  ],
  [
    "warn when only a rolling update overflows it",
    pods("100.96.0.0/23", { minimum: 2 }),
    /^warning: shoots\.web\.networks\.pods: .*3 during a rolling update/,
  ],
  [
    "refuse servers with no address",
    {
      cloud: { provider: "hetzner" },
      ...machine({ serverType: "cx33", assignPublicIPv4: false, assignPublicIPv6: false }),
    },
    /^shoots\.web\.workers\.a\.machine\.assignPublicIPv4: /m,
  ],
  [
    "refuse a zone of another AWS region",
    onAWS({ availabilityZone: "us-east-1a" }),
    /^shoots\.web\.workers\.a\.machine\.availabilityZone: /m,
  ],
  ["refuse io1 without IOPS", onAWS({ diskType: "io1" }), /^shoots\.web\.workers\.a\.machine\.diskIops: is missing/m],
  ["refuse gp3 with too few", onAWS({ diskIops: 100 }), /^shoots\.web\.workers\.a\.machine\.diskIops: 100/m],
  [
    "refuse a zone of another GCP region",
    {
      cloud: { provider: "gcp", projectID: "p", zone: "europe-west3-a" },
      ...machine({ machineType: "m", zone: "us-east1-b" }),
    },
    /^shoots\.web\.workers\.a\.machine\.zone: .*europe-west3/m,
  ],
  ["refuse pools without a cloud", { cloud: { provider: "none" } }, /^shoots\.web\.workers: a has no cloud/m],
  ["refuse pools in a workerless shoot", { workerless: true }, /^shoots\.web\.workers: a cannot join/m],
  [
    "refuse a name that leaves no room for a host name",
    { workers: { ["p".repeat(43)]: pool({}).workers.a } },
    /^shoots\.web\.workers\.p+: .*46 characters/,
  ],
  ["refuse an invalid label", pool({ labels: { "a/b/c": "x" } }), /^shoots\.web\.workers\.a\.labels/],
  [
    "refuse a private key without quoting it",
    pool({ sshPublicKeys: ["-----BEGIN canary"] }),
    /^(?!.*canary)shoots\.web\.workers\.a\.sshPublicKeys.*not an SSH public key/s,
  ],
  [
    "refuse a proxy login without quoting it",
    { nodeSettings: { httpProxy: "http://a:canary@proxy" } },
    /^(?!.*canary)shoots\.web\.nodeSettings\.httpProxy: /s,
  ],
  ["warn of abandoning", { teardown: { abandon: true } }, /^warning: shoots\.web\.teardown\.abandon: /],
  [
    "warn while the previous seed is not fenced",
    {},
    /^warning: shoots\.web\.workers: .*previousSeedFenced/m,
    { movedFrom: "0b7c7a8e-8a53-4f1e-9d55-6d2f6f0c1a11" },
  ],
];

describe("the pools' rules", () => {
  for (const [title, shoot, expected, seed] of CASES) it(title, () => assert.match(validate(shoot, seed), expected));
});
