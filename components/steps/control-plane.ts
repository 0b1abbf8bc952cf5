import * as pulumi from "@pulumi/pulumi";
import { Admins } from "../control-plane/admins";
import { ApiEndpoints } from "../control-plane/api-endpoints";
import { KubeAPIServer } from "../control-plane/api-server";
import { KubeControllerManager } from "../control-plane/controller-manager";
import { ControllerManagerKeys } from "../control-plane/controller-manager/secrets";
import { KubeScheduler } from "../control-plane/scheduler";
import { primaryFamily } from "../kubernetes/addresses";
import { Receipt } from "../lifecycle/receipt";
import { rewriteSecrets, waitForOldServers } from "../lifecycle/rewrite-secrets";
import { KubeApi, waitUntil } from "../runtime/api";
import { gateOn } from "../runtime/gate";
import { failure } from "../runtime/mode";
import { addOperation } from "../runtime/operation";
import { guardsCredential } from "../spec/credential-guard";
import type { Plan, RunningPlan } from "./plan";

/** A new load balancer's name can take minutes to resolve. */
const ENDPOINT_SECONDS = 300;

export function addAPIServer(
  { name, spec, hosting, pki, endpoint, admin, sequence, onSeed }: Plan,
  etcdURL: string,
): void {
  sequence.step((after) => [
    new KubeAPIServer(
      name,
      {
        ...hosting,
        pki,
        endpoint,
        etcdURL,
        config: spec.kubeAPIServer,
        services: spec.networks.services,
        clusterDomain: spec.clusterDomain,
        workerless: spec.workerless,
        allowPrivilegedContainers: spec.allowPrivilegedContainers,
        guardCredential: guardsCredential(spec),
        podEvictionTimeout: spec.kubeControllerManager.podEvictionTimeout,
        // Deleted ahead of the namespace: a server whose etcd has gone takes its whole grace period to stop.
      },
      { ...onSeed(after), deletedWith: undefined },
    ),
  ]);
  if (spec.hibernated) return;
  sequence.wait((after) => gateOn(after, admin, (api) => waitForEndpoint(api, name, endpoint)));
  if (spec.rotation.encryptionKey.phase !== "activate") return;
  const connections = pulumi.all([admin, endpoint.connection]).apply(([shoot, seed]) => ({ ...shoot, seed }));
  sequence.wait((after) =>
    addOperation(
      onSeed().parent,
      {
        shoot: name,
        name: "rewrite-secrets",
        connection: connections,
        // On every run of this phase, since a restore may have brought back Secrets under the old key.
        pending: async () => "stores every Secret again, so that the new key encrypts it",
        async run(api, { seed }) {
          try {
            if (seed) await waitForOldServers(await KubeApi.connect(seed), hosting.namespace);
            await rewriteSecrets(api);
            return undefined;
          } catch (error) {
            return `shoots.${name}.rotation.encryptionKey: not every Secret could be rewritten (${(error as Error).message}); mend that and run \`pulumi up\` again`;
          }
        },
      },
      after,
    ),
  );
}

/** A ready pod does not prove the path to it, and the Kubernetes provider gives up on a cluster after one failed call. */
async function waitForEndpoint(api: KubeApi, name: string, endpoint: pulumi.Resource): Promise<void> {
  const missing = await waitUntil(ENDPOINT_SECONDS, async () => void (await api.text("/readyz")));
  if (!missing) return;
  throw failure(
    `shoots.${name}.endpoint: the API server is ready, but ${api.server} cannot be reached from here (${missing}); ` +
      "check endpoint.host's DNS record and endpoint.sourceRanges, and run Pulumi where the endpoint is routed",
    endpoint,
  );
}

/** Returns them, as they are before their pods run. */
export function addControllers({
  name,
  spec,
  hosting,
  pki,
  endpoint: { internalURL },
  admin,
  sequence,
  onSeed,
}: Plan): pulumi.Resource[] {
  return sequence.step((after) => {
    const keys = new ControllerManagerKeys(name, { namespace: hosting.namespace, pki, internalURL }, onSeed(after));
    const manager = new KubeControllerManager(
      name,
      {
        ...hosting,
        networks: spec.networks,
        config: spec.kubeControllerManager,
        workerless: spec.workerless,
        secrets: keys.secrets,
        shootKubeconfig: admin.apply(({ kubeconfig = "" }) => kubeconfig),
      },
      onSeed(after),
    );
    return spec.workerless
      ? [manager]
      : [manager, new KubeScheduler(name, { ...hosting, config: spec.kubeScheduler, pki, internalURL }, onSeed(after))];
  });
}

/** The first objects inside the shoot: the ways into its API for administrators and for its own pods. */
export function addAccess({ name, spec, podSettings, endpoint: { location }, sequence, inside }: RunningPlan): void {
  const { kubeProxy, addons, cloud, nodeSettings, workers, rotation, hibernated } = spec;
  sequence.step((after) => [
    new Receipt(
      name,
      { inputs: { location, podSettings, kubeProxy, addons, cloud, nodeSettings, workers, rotation }, hibernated },
      inside(after),
    ),
    new Admins(name, inside(after)),
    ...(spec.workerless
      ? []
      : [new ApiEndpoints(name, { location, family: primaryFamily(spec.networks.services) }, inside(after))]),
  ]);
}
