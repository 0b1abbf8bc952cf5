/** Checked against machine-controller v1.62.1 to v1.66.2. */
import { credentialVariables } from "../clouds";
import { literal } from "../kubernetes/flags";
import type { NodeSettingsSpec } from "../spec/workers-fields";
import { KUBECONFIG } from "./names";

export const HEALTH_PORT = 8085;
export const METRICS_PORT = 8080;
export const LISTEN = {
  "health-probe-address": `0.0.0.0:${HEALTH_PORT}`,
  "metrics-address": `0.0.0.0:${METRICS_PORT}`,
};

/** What differs between machine-controller's lines of releases. */
export interface Release {
  readonly range: string;
  readonly registry: string;
  readonly metricsPort: number;
  readonly probes: { readonly live: string; readonly ready: string };
  args(nodes: { clusterDNS: string; nodeSettings: NodeSettingsSpec; externalCloudProvider: boolean }): string[];
  readonly variables: typeof credentialVariables;
}

/** `-name value` for each flag that has a value. A switch takes no separate word, and is left out when off. */
export function goFlags(flags: Readonly<Record<string, string | boolean | undefined>>): string[] {
  return Object.entries(flags).flatMap(([name, value]) => {
    if (!value) return [];
    return value === true ? [`-${name}=true`] : [`-${name}`, literal(value)];
  });
}

/** It leaves the node settings to operating-system-manager. */
export const CURRENT_RELEASE: Release = {
  range: "^1.60.0",
  registry: "quay.io",
  metricsPort: METRICS_PORT,
  // Its `/readyz` is a bare ping, and its `/healthz` asks the shoot's API.
  probes: { live: "/readyz", ready: "/healthz" },
  args: ({ externalCloudProvider }) =>
    goFlags({
      kubeconfig: KUBECONFIG,
      ...LISTEN,
      "worker-count": "5",
      // A machine that never joins is replaced.
      "join-cluster-timeout": "25m",
      "node-external-cloud-provider": externalCloudProvider,
    }),
  variables: credentialVariables,
};
