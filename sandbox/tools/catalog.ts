/** Every program that the sandbox can provide, and where it comes from. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { minorOf } from "../../components/kubernetes/versions";
import { kubernetesVersion } from "../layout";
import { UsageError } from "../support/errors";
import { condaEnvironment, condaProgram } from "./conda";
import { debianPackages } from "./debian";
import { goProgram, type GoProgram } from "./go";
import { kubernetesProgram } from "./kubernetes";
import { npmPackage } from "./npm";
import { pythonPackages } from "./python";

type Source = (program: string, version?: string) => Promise<string>;

export const pulumiVersion = "3.277.0";

const CONTAINERD = "github.com/containerd/containerd/v2";

const conda =
  (packageName: string, defaultVersion: string): Source =>
  (program, version = defaultVersion) =>
    condaProgram(packageName, version, program);

/** conda-forge stops at the seed's minor. Later ones are built from source, which takes ten minutes each. */
const kubernetes =
  (packageName: string): Source =>
  (program, version = kubernetesVersion) =>
    minorOf(version) > minorOf(kubernetesVersion)
      ? kubernetesProgram(program, version)
      : condaProgram(packageName, version, program);

const oneVersion =
  (source: (program: string) => Promise<string>): Source =>
  async (program, version) => {
    if (version) throw new UsageError(`${program} comes in one version only; leave out @${version}`);
    return source(program);
  };

const go = (build: GoProgram): Source => oneVersion((program) => goProgram(program, build));

const debian = (packageName: string, file: string): Source =>
  oneVersion(async () => {
    const root = await debianPackages(packageName);
    // Newer releases have moved /bin into /usr.
    return (
      ["usr/bin", "usr/sbin"].map((folder) => join(root, folder, file)).find(existsSync) ?? join(root, "bin", file)
    );
  });

const catalog = {
  "kube-apiserver": kubernetes("kubernetes-server"),
  "kube-controller-manager": kubernetes("kubernetes-server"),
  "kube-scheduler": kubernetes("kubernetes-server"),
  kubelet: kubernetes("kubernetes-node"),
  "kube-proxy": kubernetes("kubernetes-node"),
  kubeadm: kubernetes("kubernetes-node"),
  kubectl: kubernetes("kubernetes-client"),
  helm: conda("kubernetes-helm", "4.2.0"),
  minio: conda("minio-server", "2025.01.20.14.49.07"),
  rclone: conda("rclone", "1.73.3"),
  "newest-node": oneVersion(async () => join(await condaEnvironment("nodejs", "24.16.0"), "bin", "node")),
  "newest-sdk": oneVersion(() => npmPackage("@pulumi/pulumi", "3.280.0")),
  moto: oneVersion(() => pythonPackages("moto[ec2]==5.2.5", "flask", "flask-cors")),
  registry: debian("docker-registry", "docker-registry"),
  busybox: debian("busybox-static", "busybox"),
  haproxy: debian("haproxy", "haproxy"),
  nginx: debian("nginx", "nginx"),
  prometheus: debian("prometheus", "prometheus"),
  promtool: debian("prometheus", "promtool"),
  node_exporter: debian("prometheus-node-exporter", "prometheus-node-exporter"),
  blackbox_exporter: debian("prometheus-blackbox-exporter", "prometheus-blackbox-exporter"),
  pulumi: go({
    module: "pulumi",
    main: "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi",
    expected: "5 min",
    linkerFlags: `-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=${pulumiVersion}`,
  }),
  "pulumi-language-yaml": go({
    module: "yaml",
    main: "github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml",
    expected: "2 min",
  }),
  "python-sdk": oneVersion(() => pythonPackages("pulumi==3.272.0", "pulumi-kubernetes==4.25.0", "setuptools")),
  "pulumi-sdks": go({ module: "pulumi", main: "./sdks", expected: "10 s" }),
  "pulumi-resource-kubernetes": go({
    module: "kubernetes",
    main: "./provider",
    expected: "6 min",
    companions: {
      module: "github.com/pulumi/pulumi-kubernetes/provider/v4",
      files: ["cmd/pulumi-resource-kubernetes/schema.json"],
    },
  }),
  etcd: go({ module: "cluster", main: "go.etcd.io/etcd/server/v3", expected: "30 s" }),
  etcdctl: go({ module: "cluster", main: "go.etcd.io/etcd/etcdctl/v3", expected: "10 s" }),
  etcdutl: go({ module: "cluster", main: "go.etcd.io/etcd/etcdutl/v3", expected: "10 s" }),
  "proxy-server": go({ module: "cluster", main: "sigs.k8s.io/apiserver-network-proxy/cmd/server", expected: "40 s" }),
  "proxy-agent": go({ module: "cluster", main: "sigs.k8s.io/apiserver-network-proxy/cmd/agent", expected: "10 s" }),
  coredns: go({ module: "cluster", main: "./coredns", expected: "10 s" }),
  "metrics-server": go({
    module: "kubernetes",
    main: "sigs.k8s.io/metrics-server/cmd/metrics-server",
    expected: "40 s",
  }),
  "kube-router": go({
    module: "router",
    main: "github.com/cloudnativelabs/kube-router/v2/cmd/kube-router",
    expected: "90 s",
  }),
  "aws-cloud-controller-manager": go({
    module: "aws",
    main: "k8s.io/cloud-provider-aws/cmd/aws-cloud-controller-manager",
    expected: "4 min",
  }),
  containerd: go({ module: "containerd", main: `${CONTAINERD}/cmd/containerd`, expected: "3 min" }),
  "containerd-shim-runc-v2": go({
    module: "containerd",
    main: `${CONTAINERD}/cmd/containerd-shim-runc-v2`,
    expected: "20 s",
  }),
  kwok: go({
    module: "kwok",
    main: "sigs.k8s.io/kwok/cmd/kwok",
    expected: "2 min",
    companions: {
      module: "sigs.k8s.io/kwok",
      files: [
        "node/fast/node-initialize",
        "node/heartbeat-with-lease/node-heartbeat-with-lease",
        "pod/fast/pod-ready",
        "pod/fast/pod-delete",
      ].map((stage) => `kustomize/stage/${stage}.yaml`),
    },
  }),
} satisfies Record<string, Source>;

export type ToolName = keyof typeof catalog;

export const toolNames = Object.keys(catalog) as ToolName[];

/** The path of a program, which is downloaded or built on first use. */
export function tool(name: ToolName, version?: string): Promise<string> {
  return catalog[name](name, version);
}

/** The container runtime and network programs of a node, as a tree to lay over /usr. */
export function nodePackages(): Promise<string> {
  return debianPackages(
    "containerd",
    "runc",
    "containernetworking-plugins",
    "iptables",
    "nftables",
    "conntrack",
    "ipset",
  );
}
