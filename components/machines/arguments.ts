/** Checked against operating-system-manager v1.7.6 to v1.11.3. */
import satisfies from "semver/functions/satisfies";
import { z } from "zod";
import { sortedEntries } from "../kubernetes/flags";
import { ipAddress, text } from "../spec/fields";
import { parseBlock } from "../spec/parse";
import { type NodeSettings, nodeSettingsSchema } from "../spec/workers-fields";
import { KUBECONFIG, MACHINE_NAMESPACE } from "./names";
import { CURRENT_RELEASE, goFlags, LISTEN, type Release } from "./release";
import { RELEASE_1_14 } from "./release-1-14";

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

export function releaseOf(version: string): Release {
  return satisfies(version, RELEASE_1_14.range) ? RELEASE_1_14 : CURRENT_RELEASE;
}

const nodeConfigSchema = z.object({
  clusterDNS: ipAddress,
  nodeSettings: nodeSettingsSchema.prefault({}),
  externalCloudProvider: z.boolean().default(false),
});

const settingsSchema = nodeConfigSchema.extend({
  version: text(
    (version) => satisfies(version, releaseOf(version).range),
    "is not a machine-controller release whose flags are known; use v1.14.4, or v1.60.0 and later",
  ),
});

export function machineControllerArgs(settings: MachineControllerSettings): string[] {
  const { version, ...nodes } = parseBlock("", settingsSchema, settings);
  return releaseOf(version).args(nodes);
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
