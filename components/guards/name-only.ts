/** Whether a shoot needs the node proxy must be known before its resources are declared, and so before its Service answers. */
import { API_SERVER } from "../kubernetes/names";
import type { KubeApi } from "../runtime/api";

/** Whether the shoot's load balancer has only a name, or will have, as all do on AWS. */
export async function hasOnlyName(seed: KubeApi, namespace: string): Promise<boolean> {
  const service = await seed.get("Service", { namespace, name: API_SERVER });
  const ingress = service?.status?.loadBalancer?.ingress ?? [];
  if (ingress.length > 0) return ingress.every(({ ip }) => !ip);
  const node = await seed.first("Node").catch(() => undefined);
  return node?.spec?.providerID?.startsWith("aws:") ?? false;
}
