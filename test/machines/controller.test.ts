import * as k8s from "@pulumi/kubernetes";
import assert from "node:assert/strict";
import { ACCOUNTS } from "../../components/clouds";
import { MachineController } from "../../components/machines/controller";
import { containerOf, podOf, renderProgram, secretData } from "../support/render";

const NAME = "machine-controller";
const BASE = {
  namespace: "cluster-web",
  version: "1.18.6",
  release: "v1.14.4",
  kubeconfig: "the kubeconfig",
  services: "10.240.16.0/20",
  cloud: { provider: "hetzner" },
  credentials: { token: "canary".padEnd(64, "0") },
};

const VARIABLES = {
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
};

const CASES = {
  plain: {},
  newToken: { credentials: { token: "other".padEnd(64, "0") } },
  today: { version: "1.34.3", release: undefined },
  tuned: {
    nodeLocalDNS: true,
    waitForAPI: false,
    registry: "mirror.example.com",
    pullSecrets: ["mirror"],
    proxy: { url: "http://proxy.example.com:3128", noProxy: [".corp.example.com"] },
    resources: { [NAME]: { requests: { cpu: "1" } } },
  },
  ...Object.fromEntries(
    Object.keys(VARIABLES).map((provider) => [
      provider,
      {
        cloud: { provider, authURL: "https://keystone.example.com/v3", endpoint: "https://vcenter.example.com" },
        credentials: Object.fromEntries(
          ACCOUNTS[provider].credentials[0].map((key) => [key, Promise.resolve("canary")]),
        ),
      },
    ]),
  ),
};

describe("MachineController", () => {
  let objects;
  const of = (name) => objects.filter(({ metadata }) => metadata?.namespace === name.toLowerCase());
  const after = (words, flag) => words[words.indexOf(flag) + 1];

  before(async () => {
    ({ all: objects } = await renderProgram(() => {
      const provider = new k8s.Provider("seed");
      for (const [name, change] of Object.entries(CASES))
        new MachineController(name, { ...BASE, ...change, namespace: name.toLowerCase() }, { provider });
    }));
  });

  for (const [provider, names] of Object.entries(VARIABLES)) {
    it(`reads the variables for ${provider} from its Secret`, () => {
      const { env } = containerOf(of(provider), NAME);
      assert.deepEqual(
        env.map(({ name }) => name),
        [...names.split(" "), "KUBECONFIG"],
      );
      assert.deepEqual(
        env.flatMap(({ valueFrom }) => valueFrom?.secretKeyRef.key ?? []).sort(),
        Object.keys(secretData(of(provider), `${NAME}-credentials`)).sort(),
      );
      assert.doesNotMatch(JSON.stringify(podOf(of(provider), NAME)), /canary/);
    });
  }

  it("rolls its pods when a credential changes", () => {
    const [before, now] = ["plain", "newToken"].map(
      (name) => podOf(of(name), NAME).metadata.annotations[`checksum/secret-${NAME}-credentials`],
    );
    assert.notEqual(now, before);
  });

  it("probes and scrapes each release line where it listens", () => {
    const facts = (name) => {
      const {
        image,
        livenessProbe: { httpGet },
      } = containerOf(of(name), NAME);
      return [image, httpGet.path, httpGet.port, podOf(of(name), NAME).metadata.annotations["prometheus.io/port"]];
    };
    assert.deepEqual(facts("plain"), ["docker.io/kubermatic/machine-controller:v1.14.4", "/ready", 8085, "8085"]);
    assert.deepEqual(facts("today"), ["quay.io/kubermatic/machine-controller:v1.66.2", "/readyz", 8085, "8080"]);
  });

  it("waits for the Machine API with a kubectl that has an image, unless told not to", () => {
    const { image, args } = containerOf(of("plain"), NAME, "wait-for-machine-api");
    assert.equal(image, "registry.k8s.io/kubectl:v1.30.14");
    assert.match(args.at(-1), /^--raw=\/apis\/cluster\.k8s\.io\/v1alpha1\/.*machines/);
    assert.equal(podOf(of("tuned"), NAME).spec.initContainers, undefined);
  });

  it("names the tenth service address as the name server, or the node's cache", () => {
    assert.deepEqual(
      ["plain", "tuned"].map((name) => after(containerOf(of(name), NAME).args, "-cluster-dns")),
      ["10.240.16.10", "169.254.20.10"],
    );
  });

  it("goes through the seed's proxy to everything but the API server", () => {
    const env = Object.fromEntries(containerOf(of("tuned"), NAME).env.map(({ name, value }) => [name, value]));
    assert.deepEqual(
      [env.https_proxy, env.NO_PROXY],
      ["http://proxy.example.com:3128", "kube-apiserver,.corp.example.com"],
    );
  });

  it("takes another registry, pull secret and resources", () => {
    const facts = (name) => [podOf(of(name), NAME).spec.imagePullSecrets, containerOf(of(name), NAME).resources];
    assert.deepEqual(facts("plain"), [
      [{ name: "dockercfg" }],
      { requests: { cpu: "25m", memory: "32Mi" }, limits: { cpu: "2", memory: "512Mi" } },
    ]);
    assert.deepEqual(facts("tuned"), [[{ name: "mirror" }], { requests: { cpu: "1" } }]);
    assert.equal(containerOf(of("tuned"), NAME).image, "mirror.example.com/kubermatic/machine-controller:v1.14.4");
  });

  it("refuses another cloud's credentials without quoting them", () => {
    assert.throws(
      () => new MachineController("web", { ...BASE, cloud: { provider: "aws" } }),
      (error: Error) => {
        return /^credentials/.test(error.message) && !error.message.includes("canary");
      },
    );
  });
});
