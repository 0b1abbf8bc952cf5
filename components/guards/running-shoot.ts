import type { V1Secret } from "@kubernetes/client-node";
import { parseDocument } from "yaml";
import { locate, urlOf } from "../control-plane/location";
import { readService } from "../control-plane/service";
import { primaryFamily } from "../kubernetes/addresses";
import { API_SERVER } from "../kubernetes/names";
import { KubeApi } from "../runtime/api";
import type { ShootSpec } from "../spec/shoot";

/**
 * A way to read a shoot as it runs before this run has declared anything. The run's own keys are not known yet, so it
 * borrows the controller manager's login, which may list everything.
 */
export async function connectToRunningShoot(seed: KubeApi, namespace: string, spec: ShootSpec): Promise<KubeApi> {
  const path = `/api/v1/namespaces/${namespace}/secrets/kube-controller-manager`;
  const { data } = await seed.send<V1Secret>("GET", path);
  const request = { path: "endpoint", config: spec.endpoint, family: primaryFamily(spec.networks.services) };
  const reported = await readService(seed, namespace, { ...request, workerless: spec.workerless });
  const kubeconfig = parseDocument(Buffer.from(data?.kubeconfig ?? "", "base64").toString());
  // As for a workerless shoot, since the address for pods does not matter here.
  kubeconfig.setIn(["clusters", 0, "cluster", "server"], urlOf(locate({ ...request, workerless: true }, reported)));
  // The certificate may lack a host that this run is to add.
  kubeconfig.setIn(["clusters", 0, "cluster", "tls-server-name"], API_SERVER);
  return KubeApi.connect({ kubeconfig: kubeconfig.toString() });
}
