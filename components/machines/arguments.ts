/** Checked against machine-controller v1.14.4 and v1.62.1 to v1.66.2, and operating-system-manager v1.7.6 to v1.11.3. */
import satisfies from "semver/functions/satisfies";
import { z } from "zod";
import { literal, sortedEntries } from "../kubernetes/flags";
import { ipAddress, text } from "../spec/fields";
import { parseBlock } from "../spec/parse";
import { type NodeSettings, nodeSettingsSchema } from "../spec/workers-fields";
import { KUBECONFIG, MACHINE_NAMESPACE } from "./names";

export const HEALTH_PORT = 8085;
export const METRICS_PORT = 8080;

/** What operating-system-manager exempts from the proxy until it is given a list. */
const ALWAYS_DIRECT = [".svc", ".cluster.local", "localhost", "127.0.0.1"];

/** How new nodes are set up. */
export interface NodeConfig {
  /** The name server that kubelets give their pods. */
  readonly clusterDNS: string;
  readonly nodeSettings?: NodeSettings;
  /** Whether kubelets leave their initialisation to a cloud controller manager. Default false. */
  readonly externalCloudProvider?: boolean;
}

export interface MachineControllerSettings extends NodeConfig {
  /** Of machine-controller: `v1.14.4`, or `v1.60.0` and later. */
  readonly version: string;
}

/** The line that still writes the nodes' user data itself. Later ones leave that to operating-system-manager. */
export function isLegacyRelease(version: string): boolean {
  return satisfies(version, "~1.14.0");
}

const nodeConfigSchema = z.object({
  clusterDNS: ipAddress,
  nodeSettings: nodeSettingsSchema.prefault({}),
  externalCloudProvider: z.boolean().default(false),
});

const settingsSchema = nodeConfigSchema.extend({
  version: text(
    (version) => isLegacyRelease(version) || satisfies(version, "^1.60.0"),
    "is not a machine-controller release whose flags are known; use v1.14.4, or v1.60.0 and later",
  ),
});

/** `-name value` for each flag that has a value. A switch takes no separate word, and is left out when off. */
export function goFlags(flags: Readonly<Record<string, string | boolean | undefined>>): string[] {
  return Object.entries(flags).flatMap(([name, value]) => {
    if (!value) return [];
    return value === true ? [`-${name}=true`] : [`-${name}`, literal(value)];
  });
}

const LISTEN = { "health-probe-address": `0.0.0.0:${HEALTH_PORT}`, "metrics-address": `0.0.0.0:${METRICS_PORT}` };

/** machine-controller's arguments. Today's line ignores the node settings, which `operatingSystemManagerArgs` carries. */
export function machineControllerArgs(settings: MachineControllerSettings): string[] {
  const { version, clusterDNS, nodeSettings, externalCloudProvider } = parseBlock("", settingsSchema, settings);
  if (!isLegacyRelease(version)) {
    return goFlags({
      kubeconfig: KUBECONFIG,
      ...LISTEN,
      "worker-count": "5",
      // A machine that never joins is replaced.
      "join-cluster-timeout": "25m",
      "node-external-cloud-provider": externalCloudProvider,
    });
  }
  return [
    "-kubeconfig",
    KUBECONFIG,
    "-logtostderr",
    ...goFlags({
      v: "4",
      "cluster-dns": clusterDNS,
      "internal-listen-address": `0.0.0.0:${HEALTH_PORT}`,
      "node-insecure-registries": nodeSettings.insecureRegistries.join(","),
      "node-http-proxy": nodeSettings.httpProxy,
      "node-no-proxy": nodeSettings.noProxy.join(","),
      "node-pause-image": nodeSettings.pauseImage,
      "node-hyperkube-image": nodeSettings.hyperkubeImage,
      "external-cloud-provider": externalCloudProvider,
    }),
  ];
}

export function operatingSystemManagerArgs(config: NodeConfig): string[] {
  const { clusterDNS, nodeSettings, externalCloudProvider } = parseBlock("", nodeConfigSchema, config);
  const mirrors = sortedEntries(nodeSettings.registryMirrors ?? {}).flatMap(([host, urls]) =>
    urls.flatMap((url) => goFlags({ "node-containerd-registry-mirrors": `${host}=${url}` })),
  );
  return goFlags({
    kubeconfig: KUBECONFIG,
    namespace: MACHINE_NAMESPACE,
    ...LISTEN,
    "cluster-dns": clusterDNS,
    "node-insecure-registries": nodeSettings.insecureRegistries.join(","),
    "node-http-proxy": nodeSettings.httpProxy,
    "node-no-proxy":
      nodeSettings.noProxy.length > 0 && [...new Set([...ALWAYS_DIRECT, ...nodeSettings.noProxy])].join(","),
    "pause-image": nodeSettings.pauseImage,
    "external-cloud-provider": externalCloudProvider,
  }).concat(mirrors);
}
