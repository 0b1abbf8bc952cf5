/** machine-controller v1.14.4, which writes the nodes' user data itself. Shoots run later releases; only `MachineController` offers this one. */
import { accountOf } from "../clouds";
import { goFlags, HEALTH_PORT, type Release } from "./release";
import { KUBECONFIG } from "./names";

export const RELEASE_1_14: Release = {
  range: "~1.14.0",
  registry: "docker.io",
  metricsPort: HEALTH_PORT,
  probes: { live: "/ready", ready: "/ready" },
  args: ({ clusterDNS, nodeSettings, externalCloudProvider }) => [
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
  ],
  // Every name that it knows, with or without a value.
  variables(settings, credentials) {
    const account = accountOf(settings.provider);
    const all = Object.entries(account?.variables(settings, credentials) ?? {});
    const known = all.filter(([name]) => !account?.newerVariables?.includes(name));
    return Object.fromEntries(known.map(([name, value]) => [name, value ?? ""]));
  },
};
