/** A cluster that the real kubeadm has made, on the sandbox's hosts. */
import { mkdirSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import { preparingScript } from "../../components/hosts/user-data";
import { imageFor } from "../../components/kubernetes/images";
import { buildImages } from "../../sandbox/images/load";
import { pushImages } from "../../sandbox/images/push";
import { registry, seedNode } from "../../sandbox/layout";
import { Machine } from "../../sandbox/machine/machine";
import { shootPods } from "../../sandbox/worker/spec";
import { tool } from "../../sandbox/tools/catalog";
import { specOf } from "./facts";
import { FOR_HOSTS, onHost } from "./hosts";

export const ENDPOINT = { host: seedNode.address, port: 16443, tunnelPort: 8132 };

/** Stands in for the load balancer that nodes dial. `lead` gives it an address, and the port there of the API. */
export function startBalancer() {
  let target;
  const sockets = new Set<any>();
  const servers = [ENDPOINT.port, ENDPOINT.tunnelPort].map((port) =>
    createServer((near) => {
      const far = connect(port === ENDPOINT.port ? target.port : port, target.address);
      for (const socket of [near, far]) {
        sockets.add(socket);
        socket.on("error", () => undefined).on("close", () => (sockets.delete(socket), near.destroy(), far.destroy()));
      }
      near.pipe(far).pipe(near);
    }).listen(port, ENDPOINT.host),
  );
  return {
    lead(address, port) {
      target = { address, port };
      for (const socket of sockets) socket.destroy();
    },
    stop: () => servers.map((server) => server.close()),
  };
}

export const pushControlPlane = async (version) =>
  pushImages(
    await buildImages(
      (["etcd", "kubeAPIServer", "kubeControllerManager", "kubeScheduler"] as const).map((name) => ({ name, version })),
    ),
  );

export const install = (host, file, path) =>
  new Machine(host).feed(file, ["bash", "-c", `mkdir -p ${dirname(path)} && cat >${path} && chmod 755 ${path}`]);

export const asRoot = (host, lines, input = "") =>
  onHost(host, `set -euo pipefail; export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin\n${lines}`, input);

const ENCRYPTION = {
  apiVersion: "apiserver.config.k8s.io/v1",
  kind: "EncryptionConfiguration",
  resources: [
    {
      resources: ["secrets"],
      providers: [{ aescbc: { keys: [{ name: "first", secret: btoa("k".repeat(32)) }] } }, { identity: {} }],
    },
  ],
};

function configOf(version) {
  const [apiVersion, settings] = ["kubeadm.k8s.io/v1beta4", "/etc/kubernetes/encryption"];
  const [etcd, coreDNS] = (["etcd", "coreDNS"] as const).map((name) => imageFor(name, { version }).split(":").at(-1));
  return [
    { apiVersion, kind: "InitConfiguration", nodeRegistration: { ignorePreflightErrors: ["all"] } },
    {
      apiVersion,
      kind: "ClusterConfiguration",
      kubernetesVersion: `v${version}`,
      imageRepository: registry,
      controlPlaneEndpoint: `${ENDPOINT.host}:${ENDPOINT.port}`,
      networking: { podSubnet: shootPods, serviceSubnet: "100.72.0.0/16", dnsDomain: "old.example" },
      etcd: { local: { imageTag: etcd } },
      dns: { imageRepository: `${registry}/coredns`, imageTag: coreDNS },
      apiServer: {
        extraArgs: [
          { name: "encryption-provider-config", value: `${settings}/config.yaml` },
          { name: "event-ttl", value: "2h" },
        ],
        extraVolumes: [{ name: "encryption", hostPath: settings, mountPath: settings }],
      },
    },
    {
      apiVersion: "kubelet.config.k8s.io/v1beta1",
      kind: "KubeletConfiguration",
      failSwapOn: false,
      ...FOR_HOSTS.kubelet,
    },
    { apiVersion: "kubeproxy.config.k8s.io/v1alpha1", kind: "KubeProxyConfiguration", conntrack: { maxPerCore: 0 } },
  ];
}

export async function kubeadmCluster(master, worker, version, nodeSettings) {
  const script = preparingScript(specOf({ ...FOR_HOSTS, version, nodeSettings }), { registry });
  await Promise.all([master, worker].map((host) => asRoot(host, "cat >/root/prepare; bash /root/prepare", script)));
  for (const name of ["etcdctl", "etcdutl"]) await install(master, await tool(name), `/usr/local/bin/${name}`);
  await install(master, await tool("kubectl", version), "/usr/local/bin/kubectl");
  await asRoot(
    master,
    "mkdir -p /etc/kubernetes/encryption; cat >/etc/kubernetes/encryption/config.yaml",
    stringify(ENCRYPTION),
  );
  const config = configOf(version).map((document) => stringify(document));
  await asRoot(master, "cat >/root/init.yaml; kubeadm init --config /root/init.yaml", config.join("---\n"));
  const join = await asRoot(master, "kubeadm token create --print-join-command");
  await asRoot(worker, `${join.trim()} --ignore-preflight-errors=all`);
}

/** Copies files of a host, by their paths below `from`. */
export async function fetchFrom(host, from, to) {
  for (const path of (await asRoot(host, `find ${from} -type f -printf '%P\\n'`)).trim().split("\n")) {
    mkdirSync(dirname(join(to, path)), { recursive: true });
    writeFileSync(join(to, path), await asRoot(host, `base64 -w0 ${from}/${path}`), "base64");
  }
}
