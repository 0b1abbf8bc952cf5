import * as pulumi from "@pulumi/pulumi";
import { locate, urlOf } from "../control-plane/location";
import { readService } from "../control-plane/service";
import { primaryFamily } from "../kubernetes/addresses";
import { API_SERVER, OWNER_GROUP } from "../kubernetes/names";
import { ROUTER_NOTES } from "../kubernetes/routing";
import { issueCertificate } from "../pki/certificates";
import { kubeconfig as kubeconfigOf, repointed } from "../pki/kubeconfig";
import type { Settings } from "../records/settings";
import { KubeApi } from "../runtime/api";
import { valueOf } from "../runtime/barrier";
import { endpointSchema } from "../spec/endpoint";
import { mapValues } from "../spec/values";
import type { Facts } from "./facts";

/**
 * A way to read a shoot as it runs before this run has declared anything. The run's own keys are not known yet, so it
 * borrows the controller manager's credential, which may list everything, or signs itself a short-lived one as that could.
 */
export async function connectToRunningShoot(
  seed: KubeApi,
  {
    spec,
    intent,
    addresses,
    observed: { service, routes },
  }: Pick<Facts, "spec" | "intent" | "observed"> & Pick<Settings, "addresses">,
  asAdministrator = false,
): Promise<KubeApi> {
  const { namespace } = intent;
  const read = async (name: string) => {
    const { data = {} } = await seed.require("Secret", { namespace, name });
    return mapValues(data, (content) => Buffer.from(content, "base64").toString());
  };
  let { kubeconfig: borrowed = "" } = await read("kube-controller-manager");
  if (asAdministrator) {
    const [signer, trusted] = await Promise.all([read("ca-client"), read("ca")]);
    const authority = { certificate: signer["ca.crt"] ?? "", privateKey: signer["ca.key"] ?? "" };
    const identity = { commonName: "seedbed:admin", organizations: [OWNER_GROUP], usages: ["client"] } as const;
    const client = await issueCertificate(authority, identity, 3600);
    borrowed = kubeconfigOf({ name: namespace, server: "", authorities: trusted["ca.crt"] ?? "", client });
  }
  const { type, ports = [] } = service?.spec ?? {};
  const dial = async (server: string, name?: string) => {
    const kubeconfig = repointed(borrowed, server, name);
    const api = await KubeApi.connect({ kubeconfig });
    await api.version();
    return api;
  };
  if (type === "ClusterIP" && routes.length > 0) {
    const urls = routes.map(({ metadata: { annotations = {} } = {} }) => {
      return `https://${annotations[ROUTER_NOTES.host]}:${annotations[ROUTER_NOTES.port]}`;
    });
    return Promise.any(urls.map((url) => dial(url))).catch(() => dial(urls[0] ?? ""));
  }
  const connect = async (names: object) => {
    // The run may be about to change the Service.
    const config = { ...endpointSchema.parse({ serviceType: type, port: ports[0]?.port }), ...names };
    const request = { path: "endpoint", config, family: primaryFamily(spec.networks.services) };
    const reported = await readService(seed, namespace, { ...request, workerless: ports.length === 1 });
    // As for a workerless shoot, since the address for pods does not matter here. The certificate may lack a host that this run is to add.
    return dial(urlOf(locate({ ...request, workerless: true }, reported)), API_SERVER);
  };
  const { host, address } = { ...spec.endpoint, ...(await valueOf(pulumi.output(addresses))) };
  // A host that is new in this run may not lead to the shoot yet.
  return host || address ? connect({ host, address }).catch(() => connect({})) : connect({});
}
