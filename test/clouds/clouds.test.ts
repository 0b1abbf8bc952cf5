import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { cloudOf, cloudProviderSpec, CLOUDS, credentialVariables } from "../../components/clouds";
import { RELEASE_1_14 } from "../../components/machines/release-1-14";
import { decoded, ini } from "../../components/clouds/formats";
import { rulesOf, secretEntries } from "../../components/clouds/process";
import { resolveImage } from "../../components/kubernetes/images";
import { SUGGESTED_PATCHES } from "../../components/kubernetes/versions";
import { exampleOf } from "../support/clouds";

const cluster = { id: "shoot--prod--web", dualStack: false };

function cloudFor(provider, more = {}) {
  const { shoot, credentials } = exampleOf(provider);
  const cloud = cloudOf({ provider });
  const settings = cloud.settings.parse({ ...shoot.cloud, ...more });
  const [manager, controller, node] = [
    cloud.controllerManager(settings, cluster),
    cloud.storage.controller(settings, cluster),
    cloud.storage.node(settings),
  ];
  const specOf = (machine = {}, id = cluster.id): any =>
    cloudProviderSpec(cloud, settings, { ...shoot.workers.default.machine, ...machine }, id);
  return { cloud, settings, credentials, manager, controller, node: node as any, specOf };
}

/** The keys of the credentials that a process's Secret is made from. */
function keysReadBy(process, credentials) {
  const read = new Set();
  const watched = new Proxy(credentials, { get: (_, key) => (key in credentials && read.add(key), credentials[key]) });
  secretEntries(process).forEach(([, make]) => make(watched));
  return [...read].sort();
}

describe("every cloud", () => {
  const docs = readFileSync(join(__dirname, "../../docs/clouds.md"), "utf8");

  for (const provider of Object.keys(CLOUDS)) {
    const { cloud, settings, credentials, manager, controller, node } = cloudFor(provider);
    const storageKeys = [...(cloud.storage.credentials ?? [])].sort();
    const own = Object.keys(credentials)
      .filter((key) => !storageKeys.includes(key))
      .sort();

    it(`${provider}: gives each process its whole credential, and nodes never the cloud's`, () => {
      assert.deepEqual(keysReadBy(manager, credentials), own);
      assert.deepEqual(keysReadBy(controller, credentials), storageKeys.length > 0 ? storageKeys : own);
      assert.deepEqual(
        keysReadBy(node, credentials).filter((key: string) => !storageKeys.includes(key)),
        [],
      );
      assert.deepEqual(
        own.filter((key) => !Object.values(credentialVariables(settings, credentials)).includes(credentials[key])),
        [],
      );
    });

    it(`${provider}: pins its images for every Kubernetes minor, and asks for no Secret or wildcard`, () => {
      for (const process of [manager, controller, node]) {
        for (const version of Object.values(SUGGESTED_PATCHES))
          assert.match(resolveImage("any", process.image, { version }), /^[\w.-]+\.\w+\/.+:v\d+\.\d+\.\d+$/);
        assert.doesNotMatch(JSON.stringify(rulesOf(process.permissions, process.systemPermissions)), /secrets|\*/);
      }
    });

    it(`${provider}: has each of its keys in docs/clouds.md`, () => {
      const section = docs.split(/^### /m).find((part) => part.startsWith(`\`${provider}\``));
      const keys = [
        ...Object.keys((cloud.settings as any).shape),
        ...Object.keys((cloud.machine as any).shape),
        ...cloud.credentials.flat(),
        ...storageKeys,
      ];
      assert.deepEqual(
        keys.filter(
          (key) => !["provider", "storage", "guardCredential"].includes(key) && !section.includes(`\`${key}\``),
        ),
        [],
      );
    });
  }
});

describe("machine-controller's variables", () => {
  const LEGACY = {
    aws: "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY",
    azure: "AZURE_CLIENT_ID AZURE_CLIENT_SECRET AZURE_TENANT_ID AZURE_SUBSCRIPTION_ID",
    openstack: "OS_AUTH_URL OS_USER_NAME OS_PASSWORD OS_DOMAIN_NAME OS_TENANT_NAME OS_TENANT_ID",
    hetzner: "HZ_TOKEN",
    digitalocean: "DO_TOKEN",
    vsphere: "VSPHERE_ADDRESS VSPHERE_USERNAME VSPHERE_PASSWORD",
    packet: "PACKET_API_KEY PACKET_PROJECT_ID",
    gcp: "GOOGLE_SERVICE_ACCOUNT",
    kubevirt: "KUBEVIRT_KUBECONFIG",
    alibaba: "ALIBABA_ACCESS_KEY_ID ALIBABA_ACCESS_KEY_SECRET",
    none: "",
  };

  it("are those that v1.14.4 reads, in order", () => {
    for (const [provider, names] of Object.entries(LEGACY))
      assert.equal(Object.keys(RELEASE_1_14.variables({ provider }, {})).join(" "), names);
  });

  it("leave out the way of logging in that is not used", () => {
    const { settings, credentials } = cloudFor("openstack");
    assert.deepEqual(Object.keys(credentialVariables(settings, credentials)), [
      "OS_AUTH_URL",
      "OS_REGION_NAME",
      "OS_APPLICATION_CREDENTIAL_ID",
      "OS_APPLICATION_CREDENTIAL_SECRET",
    ]);
  });

  it("put KubeVirt's machines in the namespace that its other controllers look in", () => {
    const { settings, credentials, manager, controller } = cloudFor("kubevirt", { namespace: "tenant" });
    const config = JSON.parse(manager.files["cloud.conf"](credentials));
    const namespaces = [
      credentialVariables(settings, credentials).POD_NAMESPACE,
      config.namespace,
      controller.flags["infra-cluster-namespace"],
    ];
    assert.deepEqual(namespaces, ["tenant", "tenant", "tenant"]);
  });
});

describe("a pool's cloudProviderSpec", () => {
  it("on Hetzner, joins the cloud's network first and may choose its own location", () => {
    assert.deepEqual(cloudFor("hetzner").specOf({ location: "nbg1", networks: ["db", "web"] }), {
      serverType: "cx33",
      location: "nbg1",
      networks: ["web", "db"],
    });
    assert.deepEqual(cloudFor("hetzner", { network: undefined }).specOf(), { serverType: "cx33", location: "fsn1" });
  });

  it("on AWS, carries the tag that the cloud controller manager looks for", () => {
    const { specOf, manager } = cloudFor("aws");
    assert.deepEqual(specOf({ tags: { team: "a" } }).tags, {
      team: "a",
      "kubernetes.io/cluster/shoot--prod--web": "owned",
    });
    assert.match(manager.files["cloud.conf"]({}), /^KubernetesClusterID = "shoot--prod--web"$/m);
  });

  it("on AWS, gives a spot instance the block that the webhook demands, and changes no other", () => {
    const spot = (machine) => cloudFor("aws").specOf(machine).spotInstanceConfig;
    assert.deepEqual(spot({ isSpotInstance: true }), { maxPrice: "" });
    assert.deepEqual(spot({ isSpotInstance: true, spotInstanceConfig: {} }), {});
    assert.deepEqual(spot({ isSpotInstance: true, spotInstanceConfig: { maxPrice: "0.1" } }), { maxPrice: "0.1" });
    assert.equal(spot({ isSpotInstance: false }), undefined);
  });

  it("on OpenStack, keeps the subnet, with a warning that it places no machine", () => {
    const { cloud, settings, specOf } = cloudFor("openstack", { subnet: "nodes" });
    assert.equal(specOf().subnet, "nodes");
    assert.match(cloud.doubts?.(settings).subnet ?? "", /does not decide/);
  });

  it("on GCP, carries the load balancers' network tag and not the shoot's service account", () => {
    const { specOf, manager } = cloudFor("gcp");
    const { tags, subnetwork, disableMachineServiceAccount } = specOf();
    assert.deepEqual(
      [tags, subnetwork, disableMachineServiceAccount],
      [[cluster.id], "regions/europe-west3/subnetworks/web-nodes", true],
    );
    assert.match(manager.files["gce.conf"]({}), /^node-tags = "shoot--prod--web"$/m);
    assert.match(specOf({}, "9".repeat(63)).tags[0], /^[a-z][a-z0-9]{62}$/);
  });
});

describe("a cloud controller manager", () => {
  it("on OpenStack, has nodes' health checked, and balances in a way that the provider knows", () => {
    const configOf = (loadBalancerProvider) =>
      cloudFor("openstack", { loadBalancerProvider }).manager.files["cloud.conf"]({});
    assert.match(configOf(undefined), /^create-monitor = "true"$/m);
    assert.doesNotMatch(configOf("amphora"), /lb-method/);
    assert.match(configOf("ovn"), /^lb-method = "SOURCE_IP_PORT"$/m);
  });

  it("on Alibaba, is a release that initialises a node without a provider ID", () => {
    assert.match(cloudFor("alibaba").manager.image as string, /:v2\.10\./);
  });

  it("follows Kubernetes 1.37 where its makers do", () => {
    for (const provider of ["aws", "azure", "gcp", "vsphere"])
      assert.match(resolveImage("any", cloudFor(provider).manager.image, { version: "1.37.2" }), /:v(1\.)?37\./);
  });
});

describe("cloud config files", () => {
  it("cannot be broken out of by a password", () => {
    const text = ini({ Global: { password: 'a"b\\c;#\n[Other]', absent: undefined, family: ["ipv4", "ipv6"] } });
    assert.equal(text, '[Global]\npassword = "a\\"b\\\\c;#\\n[Other]"\nfamily = "ipv4"\nfamily = "ipv6"\n');
  });

  it("take a credential file plain or in base64", () => {
    for (const file of ['{"type": "service_account"}', "clusters: []\n"]) {
      assert.deepEqual([decoded(file), decoded(Buffer.from(file).toString("base64"))], [file, file]);
    }
  });

  it("split vCenter's URL into the host and port that its controllers take", () => {
    const { manager, controller, credentials } = cloudFor("vsphere", { endpoint: "https://vc.example.com:8443" });
    const { server, port } = JSON.parse(manager.files["vsphere.conf"](credentials)).vcenter.main;
    assert.deepEqual([server, port], ["vc.example.com", 8443]);
    assert.match(
      controller.files["csi-vsphere.conf"](credentials),
      /^\[VirtualCenter "vc\.example\.com"\]$[^]*^port = "8443"$/m,
    );
  });
});
