import assert from "node:assert/strict";
import { parse } from "yaml";
import { IPV6, renderCoreAddons } from "../../support/core-addons";
import { containerOf, flagsOf, named, one, podOf, renderShoot, secretData } from "../../support/render";

const file = (objects, configMap, key) => parse(one(objects, "ConfigMap", configMap).data[key]);
const variablesOf = (objects, name) =>
  Object.fromEntries(containerOf(objects, name).env.map((entry) => [entry.name, entry.value]));
const workloads = (objects) => objects.filter(({ kind }) => kind === "Deployment" || kind === "DaemonSet");
const OFF = { enabled: false };
const BARE = { networkPlugin: "none", metricsServer: OFF, nodeExporter: OFF, blackboxExporter: OFF };

describe("CoreAddons", () => {
  let usual, tuned, bare;

  before(async () => {
    usual = await renderCoreAddons();
    tuned = await renderCoreAddons({
      version: "1.30.3",
      registry: "mirror.example.com",
      networks: { pods: "10.96.0.0/16", services: "10.0.0.128/25" },
      clusterDomain: "web.internal",
      kubeProxy: { mode: "ipvs", featureGates: { WinDSR: true } },
      kubeletAuthorities: "<kubelet authorities>",
      addons: {
        nodeLocalDNS: { enabled: true },
        calico: { encapsulation: "ipip", typha: { enabled: true } },
        coreDNS: { maxReplicas: 9 },
      },
    });
    bare = await renderCoreAddons({
      networks: IPV6,
      api: { host: "2001:db8::1", port: 443, authorities: "<authorities>" },
      addons: { ...BARE, nodeLocalDNS: { enabled: true } },
    });
  });

  it("waits for no pod and no Service", () => {
    const awaited = [...workloads(tuned), ...named(tuned, "Service")].filter(
      ({ metadata }) => !metadata.annotations?.["pulumi.com/skipAwait"],
    );
    assert.deepEqual(awaited, []);
  });

  it("leaves nothing of an addon that is off", () => {
    assert.deepEqual(
      bare.filter((object) => /calico|metrics-server|exporter|konnectivity|system-700/.test(JSON.stringify(object))),
      [],
    );
    assert.deepEqual(
      usual.filter(({ metadata }) => /typha|node-local|upstream/.test(metadata.name)),
      [],
    );
  });

  it("takes every image from the mirror", () => {
    const images = workloads(tuned)
      .flatMap(
        ({
          spec: {
            template: { spec },
          },
        }) => [...spec.containers, ...(spec.initContainers ?? [])],
      )
      .map(({ image }) => image);
    assert.deepEqual(
      images.filter((image) => !image.startsWith("mirror.example.com/")),
      [],
    );
  });

  it("runs what a node's network needs whatever its taints", () => {
    for (const name of ["kube-proxy", "calico-node", "calico-typha", "konnectivity-node-agent"]) {
      assert.deepEqual(podOf(tuned, name).spec.tolerations, [{ operator: "Exists" }], name);
    }
  });

  it("gives a token for the API only to pods that call it", () => {
    const withToken = workloads(tuned)
      .filter(({ spec }) => spec.template.spec.automountServiceAccountToken)
      .map(({ metadata }) => metadata.name);
    assert.deepEqual(withToken.sort(), [
      "calico-kube-controllers",
      "calico-node",
      "calico-typha",
      "coredns",
      "kube-proxy",
      "metrics-server",
    ]);
  });

  it("refuses bad arguments by name", async () => {
    await assert.rejects(
      renderCoreAddons({ networks: { pods: "x", services: "10.0.0.0/16" } }),
      /web\.networks\.pods: "x"/,
    );
    await assert.rejects(
      renderCoreAddons({ addons: { coreDNS: { minReplicas: 6 } } }),
      /web\.addons\.coreDNS\.maxReplicas: 5 is below/,
    );
  });

  describe("joining", () => {
    it("publishes the endpoint and its authorities, and nothing else, to anyone", () => {
      assert.deepEqual(file(bare, "cluster-info", "kubeconfig").clusters, [
        {
          name: "",
          cluster: { server: "https://[2001:db8::1]:443", "certificate-authority-data": btoa("<authorities>") },
        },
      ]);
      assert.deepEqual(
        one(bare, "Role", "seedbed:cluster-info").rules.map(({ verbs, resourceNames }) => [verbs, resourceNames]),
        [[["get"], ["cluster-info"]]],
      );
    });

    it("writes kubeadm's config in the version that the shoot's kubeadm reads", () => {
      const versions = [tuned, usual].map(
        (objects) => file(objects, "kubeadm-config", "ClusterConfiguration").apiVersion,
      );
      assert.deepEqual(versions, ["kubeadm.k8s.io/v1beta3", "kubeadm.k8s.io/v1beta4"]);
    });

    it("has kubelets ask for a serving certificate only where it is verified", () => {
      assert.deepEqual(
        [usual, tuned].map((objects) => file(objects, "kubelet-config", "kubelet").serverTLSBootstrap),
        [false, true],
      );
      assert.equal(flagsOf(usual, "metrics-server")["kubelet-insecure-tls"], "true");
      assert.equal(flagsOf(tuned, "metrics-server")["kubelet-insecure-tls"], undefined);
      assert.equal(secretData(tuned, "metrics-server")["kubelet-ca.crt"], "<kubelet authorities>");
    });
  });

  describe("DNS", () => {
    const told = (objects) => file(objects, "kubelet-config", "kubelet").clusterDNS;
    const cacheFlags = (objects) => flagsOf(objects, "node-local-dns", "node-cache");

    it("serves at the tenth address of the range, which kubelets are told", () => {
      assert.deepEqual(
        [usual, tuned, bare].map((objects) => one(objects, "Service", "kube-dns").spec.clusterIP),
        ["100.64.0.10", "10.0.0.138", "fd00:20::a"],
      );
      assert.deepEqual([told(usual), told(bare)], [["100.64.0.10"], ["fd00:20::a"]]);
    });

    it("serves the cluster domain that kubelets are told", () => {
      assert.match(one(tuned, "ConfigMap", "coredns").data.Corefile, /kubernetes web\.internal /);
      assert.equal(file(tuned, "kubelet-config", "kubelet").clusterDomain, "web.internal");
    });

    it("leaves the replicas to the autoscaler", () => {
      assert.equal(one(tuned, "Deployment", "coredns").spec.replicas, undefined);
      const { minReplicas, maxReplicas } = one(tuned, "HorizontalPodAutoscaler", "coredns").spec;
      assert.deepEqual([minReplicas, maxReplicas], [2, 9]);
    });

    it("with IPVS, sends pods to the cache's own address and the cache to kube-dns", () => {
      assert.deepEqual([told(tuned), cacheFlags(tuned).localip], [["169.254.20.10"], "169.254.20.10"]);
      assert.match(one(tuned, "ConfigMap", "node-local-dns").data["Corefile.base"], /forward \. 10\.0\.0\.138 /);
    });

    it("otherwise has the cache take the kube-dns address and use a second Service", () => {
      assert.deepEqual([cacheFlags(bare).localip, cacheFlags(bare).upstreamsvc], ["fd00:20::a", "kube-dns-upstream"]);
      assert.deepEqual(one(bare, "Service", "kube-dns-upstream").spec.selector, podOf(bare, "coredns").metadata.labels);
      assert.equal(podOf(bare, "node-local-dns").spec.enableServiceLinks, true);
    });
  });

  describe("kube-proxy", () => {
    it("gets its mode and gates, and the pod range unless in IPVS mode", () => {
      const settings = [usual, tuned].map((objects) => file(objects, "kube-proxy-config", "config.yaml"));
      assert.deepEqual(
        settings.map(({ mode, featureGates, clusterCIDR }) => [mode, featureGates, clusterCIDR]),
        [
          ["iptables", {}, "100.96.0.0/11"],
          ["ipvs", { WinDSR: true }, undefined],
        ],
      );
    });

    it("is rolled when they change", () => {
      assert.notDeepEqual(
        podOf(usual, "kube-proxy").metadata.annotations,
        podOf(tuned, "kube-proxy").metadata.annotations,
      );
    });

    it("dials the endpoint itself", () => {
      const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = variablesOf(usual, "kube-proxy");
      assert.deepEqual([host, port], ["api.example.com", "6443"]);
    });
  });

  describe("Calico", () => {
    it("checks the BGP daemon only where one runs", () => {
      const checks = [usual, tuned].map((objects) =>
        containerOf(objects, "calico-node").readinessProbe.exec.command.slice(1),
      );
      assert.deepEqual(checks, [["-felix-ready"], ["-felix-ready", "-bird-ready"]]);
    });

    it("sends its agents to Typha's Service when there is one", () => {
      assert.equal(variablesOf(usual, "calico-node").FELIX_TYPHAK8SSERVICENAME, undefined);
      assert.equal(
        one(tuned, "Service", variablesOf(tuned, "calico-node").FELIX_TYPHAK8SSERVICENAME).spec.ports[0].name,
        "calico-typha",
      );
    });

    it("waits until each kind is served", () => {
      const waits = named(usual, "CustomResourceDefinition").map(
        ({ metadata }) => metadata.annotations?.["pulumi.com/waitFor"],
      );
      assert.deepEqual([...new Set(waits)], ["condition=Established"]);
    });

    it("names each kind's plural as Calico's clients do", () => {
      const plurals = Object.fromEntries(
        named(usual, "CustomResourceDefinition").map(({ spec: { names } }) => [names.kind, names.plural]),
      );
      assert.deepEqual(
        [plurals.IPPool, plurals.BlockAffinity, plurals.CalicoNodeStatus],
        ["ippools", "blockaffinities", "caliconodestatuses"],
      );
    });
  });
});

describe("a shoot's core addons", () => {
  it("trust what the control plane serves with", async () => {
    const { inside, seed } = await renderShoot({
      endpoint: { host: "api.example.com", tunnelPort: 9000 },
      addons: { networkPlugin: "none" },
    });
    const [agent, server] = [
      flagsOf(inside, "konnectivity-agent"),
      flagsOf(seed, "kube-apiserver", "konnectivity-server"),
    ];
    assert.deepEqual([agent["proxy-server-host"], agent["proxy-server-port"]], ["api.example.com", "9000"]);
    const { serviceAccountName, volumes } = podOf(inside, "konnectivity-agent").spec;
    assert.equal(serviceAccountName, server["agent-service-account"]);
    assert.equal(volumes[0].projected.sources[0].serviceAccountToken.audience, server["authentication-audience"]);

    const authority = atob(JSON.parse(secretData(inside, "metrics-server")["registration.json"]).spec.caBundle);
    assert.match(authority, /authority metrics-server/);
    assert.ok(secretData(inside, "metrics-server")["tls.crt"].includes(authority));
  });

  it("are left out of a workerless shoot", async () => {
    const { resources } = await renderShoot({ workerless: true });
    assert.deepEqual(
      resources.filter(({ type }) => /CoreAddons|DaemonSet|APIService/.test(type)),
      [],
    );
  });
});
