import assert from "node:assert/strict";
import { kubeControllerManagerCommand } from "../../components/control-plane/controller-manager/command";

const networks = { pods: "100.96.0.0/11", services: "100.64.0.0/13" };
const command = (version, config = undefined, more = {}) =>
  kubeControllerManagerCommand({ version, namespace: "shoot--prod--web", networks, config, ...more });

/** Gardener's command line of April 2021, for 1.17 to 1.20. */
const GARDENER = `
  /usr/local/bin/kube-controller-manager
  --allocate-node-cidrs=true --attach-detach-reconcile-sync-period=1m0s --controllers=*,bootstrapsigner,tokencleaner
  --cluster-cidr=100.96.0.0/11 --cluster-name=shoot--prod--web
  --cluster-signing-cert-file=/srv/kubernetes/ca/ca.crt --cluster-signing-key-file=/srv/kubernetes/ca/ca.key
  --concurrent-deployment-syncs=50 --concurrent-endpoint-syncs=15 --concurrent-gc-syncs=30 --concurrent-namespace-syncs=50
  --concurrent-replicaset-syncs=50 --concurrent-resource-quota-syncs=15 --concurrent-service-endpoint-syncs=15 --concurrent-statefulset-syncs=15
  --concurrent-serviceaccount-token-syncs=15
  --horizontal-pod-autoscaler-sync-period=30s --horizontal-pod-autoscaler-tolerance=0.1
  --kubeconfig=/var/lib/kube-controller-manager/kubeconfig --leader-elect=true --node-monitor-grace-period=2m0s --pod-eviction-timeout=2m0s
  --root-ca-file=/srv/kubernetes/ca/ca.crt --service-account-private-key-file=/srv/kubernetes/service-account-key/id_rsa
  --service-cluster-ip-range=100.64.0.0/13 --secure-port=10257 --port=0
  --horizontal-pod-autoscaler-downscale-stabilization=5m0s --horizontal-pod-autoscaler-initial-readiness-delay=30s
  --horizontal-pod-autoscaler-cpu-initialization-period=5m0s
  --authentication-kubeconfig=/var/lib/kube-controller-manager/kubeconfig --authorization-kubeconfig=/var/lib/kube-controller-manager/kubeconfig
  --tls-cert-file=/var/lib/kube-controller-manager-server/kube-controller-manager-server.crt
  --tls-private-key-file=/var/lib/kube-controller-manager-server/kube-controller-manager-server.key
  --tls-cipher-suites=${[
    "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305",
    "TLS_RSA_WITH_AES_128_CBC_SHA",
    "TLS_RSA_WITH_AES_256_CBC_SHA",
    "TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA",
  ]}
  --use-service-account-credentials=true --v=2
`
  .trim()
  .split(/\s+/);

describe("kubeControllerManagerCommand", () => {
  it("is Gardener's, word for word, from 1.17 to 1.20", () => {
    for (const version of ["1.17.0", "1.18.8", "v1.19.16", "1.20.15"]) assert.deepEqual(command(version), GARDENER);
  });

  it("runs through hyperkube before 1.17, and lacks two flags before 1.16", () => {
    const hyperkube = ["/hyperkube", "kube-controller-manager", ...GARDENER.slice(1)];
    assert.deepEqual(command("1.16.15"), hyperkube);
    assert.deepEqual(
      command("1.15.12"),
      hyperkube.filter((word) => !/service-endpoint-syncs|statefulset-syncs/.test(word)),
    );
  });

  it("puts the mask and the sorted gates where Gardener does, and prints durations as Go does", () => {
    const config = {
      nodeCIDRMaskSize: 25,
      featureGates: { B: false, A: true },
      podEvictionTimeout: "90s",
      horizontalPodAutoscaler: { syncPeriod: "1h" },
    };
    const expected = GARDENER.flatMap(
      (word) =>
        ({
          "--cluster-cidr=100.96.0.0/11": ["--node-cidr-mask-size=25", word],
          "--horizontal-pod-autoscaler-sync-period=30s": [
            "--feature-gates=A=true,B=false,",
            "--horizontal-pod-autoscaler-sync-period=1h0m0s",
          ],
          "--pod-eviction-timeout=2m0s": ["--pod-eviction-timeout=1m30s"],
        })[word] ?? [word],
    );
    assert.deepEqual(command("1.20.3", config), expected);
  });

  it("drops --port at 1.24 and --pod-eviction-timeout at 1.27", () => {
    for (let minor = 15; minor <= 36; minor++) {
      const has = (flag) => command(`1.${minor}.0`).some((word) => word.startsWith(`--${flag}=`));
      assert.deepEqual([has("port"), has("pod-eviction-timeout")], [minor < 24, minor < 27], `1.${minor}`);
    }
  });

  it("gives each family its own mask flag with dual-stack", () => {
    const dual = {
      networks: { pods: [networks.pods, "fd00:96::/56"], services: [networks.services, "fd00:64::/112"] },
    };
    const masks = command("1.34.3", { nodeCIDRMaskSize: 25, nodeCIDRMaskSizeIPv6: 68 }, dual).filter((word) =>
      word.includes("mask"),
    );
    assert.deepEqual(masks, ["--node-cidr-mask-size-ipv4=25", "--node-cidr-mask-size-ipv6=68"]);
  });

  it("lets an extra flag replace ours, once", () => {
    assert.deepEqual(
      command("1.34.3", { extraArgs: { v: 4 } }).filter((word) => word.startsWith("--v=")),
      ["--v=4"],
    );
  });

  it("refuses a version before 1.15, and a bad setting by its path", () => {
    assert.throws(() => command("1.14.10"), /version: 1\.14\.10 is too old/);
    assert.throws(() => command("1.20.3", { podEvictionTimeout: "1d" }), /config\.podEvictionTimeout: "1d"/);
  });
});
