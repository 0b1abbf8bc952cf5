import type * as pulumi from "@pulumi/pulumi";
import { Admins } from "../control-plane/admins";
import { ApiEndpoints } from "../control-plane/api-endpoints";
import { KubeAPIServer } from "../control-plane/api-server";
import { KubeControllerManager } from "../control-plane/controller-manager";
import { ControllerManagerKeys } from "../control-plane/controller-manager/secrets";
import { KubeScheduler } from "../control-plane/scheduler";
import { primaryFamily, rangesOf } from "../kubernetes/addresses";
import { Delivery } from "../lifecycle/delivery";
import { encrypting, rewriting } from "../lifecycle/encryption";
import { type KubeApi, waitUntil } from "../runtime/api";
import { failure } from "../runtime/mode";
import { guardsCredential } from "../spec/credential-guard";
import type { Needs } from "./foundation";

/** A new load balancer's name can take minutes to resolve. */
const ENDPOINT_SECONDS = 300;

export function addAPIServer(
  {
    name,
    spec,
    intent,
    credentials,
    parent,
    seed,
    hosting,
    pki,
    endpoint,
    admin,
    sequence,
    onSeed,
  }: Needs<"intent" | "credentials" | "parent" | "seed" | "hosting" | "pki" | "endpoint" | "admin" | "onSeed">,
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
        credentials,
        ranges: rangesOf(spec.networks),
        podSecurity: spec.podSecurity,
        config: spec.kubeAPIServer,
        services: spec.networks.services,
        clusterDomain: spec.clusterDomain,
        workerless: spec.workerless,
        allowPrivilegedContainers: spec.allowPrivilegedContainers,
        guardCredential: guardsCredential(spec),
        podEvictionTimeout: spec.kubeControllerManager.podEvictionTimeout,
      },
      // Deleted ahead of the namespace: a server whose etcd has gone takes its whole grace period to stop.
      { ...onSeed(after), deletedWith: undefined },
    ),
  ]);
  if (spec.hibernated) return;
  sequence.wait((after) => admin.cluster.gate(after, (api) => waitForEndpoint(api, name, endpoint)));
  if (intent.encryption)
    sequence.wait((after) => admin.cluster.operation(parent, encrypting(name, seed.cluster, intent), after));
  if (spec.rotation.encryptionKey.phase === "activate")
    sequence.wait((after) => admin.cluster.operation(parent, rewriting(name, seed.cluster, intent), after));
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
}: Needs<"hosting" | "pki" | "endpoint" | "admin" | "onSeed">): pulumi.Resource[] {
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
        shootKubeconfig: admin.kubeconfig,
      },
      onSeed(after),
    );
    return spec.workerless
      ? [manager]
      : [manager, new KubeScheduler(name, { ...hosting, config: spec.kubeScheduler, pki, internalURL }, onSeed(after))];
  });
}

/** The first objects inside the shoot: the ways into its API for administrators and for its own pods. */
export function addAccess({
  name,
  spec,
  podSettings,
  endpoint: { location },
  sequence,
  inside,
}: Needs<"podSettings" | "endpoint" | "inside">): void {
  sequence.step((after) => [
    new Delivery(name, { spec, surroundings: { location, podSettings } }, inside(after)),
    new Admins(name, spec, inside(after)),
    ...(spec.workerless
      ? []
      : [new ApiEndpoints(name, { location, family: primaryFamily(spec.networks.services) }, inside(after))]),
  ]);
}
