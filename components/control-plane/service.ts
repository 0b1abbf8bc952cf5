import type { V1Node, V1Service } from "@kubernetes/client-node";
import { API_SERVER } from "../kubernetes/names";
import type { KubeApi } from "../runtime/api";
import type { EndpointRequest, Reported } from "./location";

/** What the seed says of the Service in front of a shoot's API. Throws while that is not the Service that was asked for. */
export async function readService(
  seed: KubeApi,
  namespace: string,
  { config, workerless }: EndpointRequest,
): Promise<Reported> {
  const path = `/api/v1/namespaces/${namespace}/services/${API_SERVER}`;
  const { spec, status } = await seed.send<V1Service>("GET", path);
  const nodePort = (portName: string) => spec?.ports?.find(({ name }) => name === portName)?.nodePort;
  if (spec?.type !== config.serviceType || spec.ports?.length !== (workerless ? 1 : 2))
    throw new Error("it is not updated");
  const hosts = await {
    ClusterIP: () => spec.clusterIPs ?? [],
    NodePort: () => (config.address ? [] : oldestNodeAddresses(seed)),
    // A given address is all that is needed, and some load balancers never report one.
    LoadBalancer: () =>
      config.address
        ? []
        : (status?.loadBalancer?.ingress ?? []).flatMap(({ ip, hostname }) => [ip ?? [], hostname ?? []].flat()),
  }[config.serviceType]();
  if (hosts.length === 0 && !config.address) throw new Error("it has no address");
  return { hosts, nodePort: nodePort("https"), tunnelNodePort: nodePort("tunnel") };
}

/** The oldest node is the likeliest to stay, and the same one on every run. */
async function oldestNodeAddresses(api: KubeApi): Promise<string[]> {
  const age = (node: V1Node) => `${String(node.metadata?.creationTimestamp)} ${node.metadata?.name}`;
  const [oldest] = (await api.list<V1Node>("/api/v1/nodes")).sort((a, b) => age(a).localeCompare(age(b)));
  return ["ExternalIP", "InternalIP"].flatMap((wanted) =>
    (oldest?.status?.addresses ?? []).filter(({ type }) => type === wanted).map(({ address }) => address),
  );
}
