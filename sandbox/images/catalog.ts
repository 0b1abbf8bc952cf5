/**
 * The images that the sandbox can make. Each has its programs where the upstream image has them, and upstream's entry point,
 * so a pod spec that works here works there. To add one, add an entry under its name in components/kubernetes/images.
 */
import { join } from "node:path";
import { imageFor, type ImageName } from "../../components/kubernetes/images";
import { kubernetesVersion, registry } from "../layout";
import { nodePackages, tool, type ToolName } from "../tools/catalog";
import { type ImageContents, LIBRARIES } from "./archive";
import { busyboxShell, packetFilters } from "./userland";

interface Recipe {
  /** The nodes that get the image without being asked. */
  readonly preloaded?: readonly NodeRole[];
  readonly contents: (version: string) => Promise<ImageContents>;
}

export type NodeRole = "seed" | "worker";

const released =
  (name: ToolName) =>
  async (version: string): Promise<ImageContents> => ({
    programs: { [`/usr/local/bin/${name}`]: await tool(name, version) },
  });

const entrypoint = (name: ToolName, path: string, user?: string) => async (): Promise<ImageContents> => ({
  programs: { [path]: await tool(name) },
  config: { Entrypoint: [path], User: user },
});

const recipes = {
  pause: {
    preloaded: ["seed", "worker"],
    contents: async () => ({
      programs: { "/bin/busybox": await tool("busybox"), "/pause": join(__dirname, "pause.sh") },
      config: { Entrypoint: ["/pause"], User: "65535:65535" },
    }),
  },
  busybox: {
    preloaded: ["seed", "worker"],
    contents: async () => ({ ...(await busyboxShell()), config: { Cmd: ["sh"] } }),
  },
  etcd: {
    preloaded: ["seed"],
    contents: async () => ({
      programs: {
        "/usr/local/bin/etcd": await tool("etcd"),
        "/usr/local/bin/etcdctl": await tool("etcdctl"),
        "/usr/local/bin/etcdutl": await tool("etcdutl"),
      },
    }),
  },
  kubeAPIServer: { preloaded: ["seed"], contents: released("kube-apiserver") },
  kubeControllerManager: { preloaded: ["seed"], contents: released("kube-controller-manager") },
  kubeScheduler: { preloaded: ["seed"], contents: released("kube-scheduler") },
  konnectivityServer: { preloaded: ["seed"], contents: entrypoint("proxy-server", "/proxy-server") },
  kubectl: {
    preloaded: ["worker"],
    contents: async (version) => ({
      ...(await released("kubectl")(version)),
      config: { Entrypoint: ["/usr/local/bin/kubectl"] },
    }),
  },
  kubeProxy: {
    preloaded: ["worker"],
    contents: async (version) => {
      const filters = packetFilters(await nodePackages());
      return { ...filters, programs: { ...filters.programs, ...(await released("kube-proxy")(version)).programs } };
    },
  },
  konnectivityAgent: { preloaded: ["worker"], contents: entrypoint("proxy-agent", "/proxy-agent") },
  coreDNS: { preloaded: ["worker"], contents: entrypoint("coredns", "/coredns", "65532:65532") },
  metricsServer: { preloaded: ["worker"], contents: entrypoint("metrics-server", "/metrics-server", "65534") },
  nodeExporter: { preloaded: ["worker"], contents: entrypoint("node_exporter", "/bin/node_exporter", "nobody") },
  blackboxExporter: { preloaded: ["worker"], contents: entrypoint("blackbox_exporter", "/bin/blackbox_exporter") },
  rclone: {
    contents: async () => {
      const shell = await busyboxShell();
      const programs = { ...shell.programs, "/usr/local/bin/rclone": await tool("rclone") };
      return { ...shell, programs, config: { Entrypoint: ["rclone"], WorkingDir: "/data" } };
    },
  },
  haproxy: {
    contents: async () => {
      const [shell, haproxy] = [await busyboxShell(), await tool("haproxy")];
      return {
        ...shell,
        programs: { ...shell.programs, "/usr/local/sbin/haproxy": haproxy },
        libraryPath: join(haproxy, "../../..", LIBRARIES),
        config: { StopSignal: "SIGUSR1" },
      };
    },
  },
  // The Node that runs the sandbox. Its loader also serves conda-forge's rclone, which needs one.
  node: { preloaded: ["seed"], contents: async () => ({ programs: { "/usr/local/bin/node": process.execPath } }) },
} satisfies Partial<Record<ImageName, Recipe>>;

export interface Image {
  readonly name: keyof typeof recipes;
  /** The Kubernetes version of the shoot that will use it. */
  readonly version?: string;
}

export const imageNames = Object.keys(recipes) as Image["name"][];

export function imageReference({ name, version = kubernetesVersion }: Image): string {
  return imageFor(name, { version, registry });
}

export function imageContents({ name, version = kubernetesVersion }: Image): Promise<ImageContents> {
  return recipes[name].contents(version);
}

export function preloadedImages(role: NodeRole, version?: string): Image[] {
  return imageNames
    .filter((name) => (recipes[name] as Recipe).preloaded?.includes(role))
    .map((name) => ({ name, version }));
}
