import type { V1Node, V1Service } from "@kubernetes/client-node";
import { API_SERVER } from "../kubernetes/names";
import type { KubeApi } from "../runtime/api";
import { serviceTypeOf } from "../spec/endpoint";
import type { EndpointRequest, Reported } from "./location";

/** Clouds take minutes to hand out a load balancer. */
export const ADDRESS_SECONDS = 300;

/** What the seed says of the Service in front of a shoot's API. Throws while that is not the Service that was asked for. */
export async function readService(
  seed: KubeApi,
  namespace: string,
  { config, workerless }: EndpointRequest,
): Promise<Reported> {
  const { spec, status } = await seed.require("Service", { namespace, name: API_SERVER });
  const nodePort = (portName: string) => spec?.ports?.find(({ name }) => name === portName)?.nodePort;
  if (spec?.type !== serviceTypeOf(config) || spec.ports?.length !== (workerless ? 1 : 2))
    throw new Error("it is not updated");
  // A given address is all that is needed, and some load balancers never report one.
  const hosts = config.address && spec.type !== "ClusterIP" ? [] : await hostsOf(seed, { spec, status });
  if (hosts.length === 0 && !config.address) throw new Error("it has no address");
  return { hosts, nodePort: nodePort("https"), tunnelNodePort: nodePort("tunnel") };
}

/** The addresses and names at which a Service is reached, the preferred first. */
export async function hostsOf(seed: KubeApi, { spec, status }: V1Service): Promise<string[]> {
  if (spec?.type === "ClusterIP") return spec.clusterIPs ?? [];
  if (spec?.type === "NodePort") return oldestNodeAddresses(seed);
  return (status?.loadBalancer?.ingress ?? []).flatMap(({ ip, hostname }) => [ip ?? [], hostname ?? []].flat());
}

/** Adds what the seed's load balancer controller last said, if the caller may read it, and the remedy. */
export async function whyUnusable(
  seed: KubeApi,
  { namespace, name, type }: Readonly<Record<"namespace" | "name" | "type", string>>,
  missing: string,
): Promise<string> {
  const events = await seed.list("Event", { namespace }).catch(() => []);
  const warning = events.findLast((event) => event.type === "Warning" && event.involvedObject.kind === "Service");
  return (
    `the ${type} Service ${name} is not usable (${missing}${warning ? `: ${warning.message}` : ""}); see ` +
    `\`kubectl --namespace ${namespace} describe service ${name}\`, and use NodePort on a seed that has no load balancers`
  );
}

/** The oldest node is the likeliest to stay, and the same one on every run. */
async function oldestNodeAddresses(api: KubeApi): Promise<string[]> {
  const age = (node: V1Node) => `${String(node.metadata?.creationTimestamp)} ${node.metadata?.name}`;
  const [oldest] = (await api.list("Node")).sort((a, b) => age(a).localeCompare(age(b)));
  return ["ExternalIP", "InternalIP"].flatMap((wanted) =>
    (oldest?.status?.addresses ?? []).filter(({ type }) => type === wanted).map(({ address }) => address),
  );
}
