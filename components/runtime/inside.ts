/** What a running shoot holds, as far as Seedbed decides by it. */
import pLimit from "p-limit";
import { objectPath } from "../kubernetes/resources";
import type { KubeApi } from "./api";
import { samplesOf } from "./metrics";
import { readReleases } from "./releases";
import { isReady } from "./rollout";

const namespace = "kube-system";
const KUBELETS_AT_ONCE = 16;

const READERS = {
  nodes: (api: KubeApi) => api.list("Node"),
  pods: (api: KubeApi) => api.list("Pod"),
  namespaces: (api: KubeApi) => api.list("Namespace"),
  services: (api: KubeApi) => api.list("Service"),
  volumes: (api: KubeApi) => api.list("PersistentVolume"),
  machines: (api: KubeApi) => api.list("Machine", { namespace }),
  machineDeployments: (api: KubeApi) => api.list("MachineDeployment", { namespace }),
  rootCA: (api: KubeApi) => api.get("ConfigMap", { namespace, name: "kube-root-ca.crt" }),
  dnsCache: (api: KubeApi) => api.get("DaemonSet", { namespace, name: "node-local-dns" }),
  networkPolicies: (api: KubeApi) => api.list("NetworkPolicy"),
  tokenSecrets: (api: KubeApi) => api.list("Secret", { fields: { type: "kubernetes.io/service-account-token" } }),
  budgets: (api: KubeApi) => api.list("PodDisruptionBudget"),
  endpointSlices: (api: KubeApi) => api.list("EndpointSlice"),
  releases: (api: KubeApi) => readReleases(api),
  /** Of the one API server that answers. */
  metrics: (api: KubeApi) => api.rest.text("/metrics"),
  /** A Node's status does not have it. */
  cgroups: async (api: KubeApi) =>
    pLimit(KUBELETS_AT_ONCE).map(await api.list("Node"), async (node) => {
      const path = `${objectPath("Node", node.metadata ?? {})}/proxy/metrics`;
      const metrics = isReady(node) ? await api.rest.text(path).catch(() => "") : "";
      return { node: node.metadata?.name, version: samplesOf(metrics, "kubelet_cgroup_version")[0]?.value };
    }),
  webhooks: async (api: KubeApi) => [
    ...(await api.list("MutatingWebhookConfiguration")),
    ...(await api.list("ValidatingWebhookConfiguration")),
  ],
};

export type Topic = keyof typeof READERS;

/** These are no lists, so the controller manager's credential cannot read them. */
export const needsAdministrator = (topics: readonly Topic[]) => topics.includes("metrics");

export type Inside<T extends Topic> = { readonly [Key in T]: Awaited<ReturnType<(typeof READERS)[Key]>> };

export async function readInside<T extends Topic>(api: KubeApi, topics: readonly T[]): Promise<Inside<T>> {
  const entries = [...new Set(topics)].map(async (topic) => [topic, await READERS[topic](api)]);
  return Object.fromEntries(await Promise.all(entries)) as Inside<T>;
}
