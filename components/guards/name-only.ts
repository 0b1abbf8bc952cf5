/** Whether a shoot needs the node proxy must be known before its resources are declared, and so before its Service answers. */
import type { V1Node, V1Service } from "@kubernetes/client-node";
import { API_SERVER } from "../kubernetes/names";
import type { KubeApi } from "../runtime/api";

/** Whether the shoot's load balancer has only a name, or will have, as all do on AWS. */
export async function hasOnlyName(seed: Pick<KubeApi, "get">, namespace: string): Promise<boolean> {
  const service = await seed.get<V1Service>(`/api/v1/namespaces/${namespace}/services/${API_SERVER}`);
  const ingress = service?.status?.loadBalancer?.ingress ?? [];
  if (ingress.length > 0) return ingress.every(({ ip }) => !ip);
  const nodes = await seed.get<{ items: V1Node[] }>("/api/v1/nodes?limit=1").catch(() => undefined);
  return nodes?.items[0]?.spec?.providerID?.startsWith("aws:") ?? false;
}
