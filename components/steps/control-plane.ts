import * as pulumi from "@pulumi/pulumi";
import { NodeProxy } from "../addons/core/node-proxy";
import { Admins } from "../control-plane/admins";
import { ApiEndpoints } from "../control-plane/api-endpoints";
import { KubeAPIServer } from "../control-plane/api-server";
import { KubeControllerManager } from "../control-plane/controller-manager";
import { ControllerManagerKeys } from "../control-plane/controller-manager/secrets";
import { forAgents, urlOf } from "../control-plane/location";
import { KubeScheduler } from "../control-plane/scheduler";
import { noteActivation } from "../guards/old-tokens";
import { primaryFamily, rangesOf } from "../kubernetes/addresses";
import { NODE_PROXY } from "../kubernetes/routing";
import { sized } from "../kubernetes/sizes";
import { Delivery } from "../lifecycle/delivery";
import { checkedForOldKey, encrypting, rewriting } from "../lifecycle/encryption";
import { releasingLeases } from "../lifecycle/leases";
import { repointed } from "../pki/kubeconfig";
import type { KubeApi } from "../runtime/api";
import { clusterAt } from "../runtime/live-cluster";
import { failure } from "../runtime/mode";
import { waitUntil } from "../runtime/wait";
import { guardsCredential } from "../spec/credential-guard";
import { isRouted } from "../spec/endpoint";
import type { ShootSpec } from "../spec/shoot";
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
  const { encryptionKey, serviceAccountKey } = spec.rotation;
  // From `prepare` on, since Pulumi breaks its state over an excluded resource that is new.
  if (!spec.hibernated && encryptionKey.generation > 1)
    sequence.wait((after) => checkedForOldKey(parent, { name, hosting, intent, seed: seed.cluster }, after));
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
        gate: isRouted(spec.endpoint) ? { sourceRanges: spec.endpoint.sourceRanges } : undefined,
        podSecurity: spec.podSecurity,
        config: sized(spec, "kubeAPIServer"),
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
  if (serviceAccountKey.phase === "activate" && !spec.workerless)
    sequence.wait((after) => noteActivation(parent, { name, intent, seed }, after));
  if (spec.hibernated) return;
  sequence.wait((after) => admin.cluster.barrier(after, (api) => waitForEndpoint(api, name, spec, endpoint)));
  if (spec.endpoint.moving) {
    // `host` may still lead the old way, and the nodes are about to be sent the new one.
    const kubeconfig = pulumi
      .all([admin.kubeconfig, endpoint.location])
      .apply(([text, location]) => repointed(text, urlOf(forAgents(location))));
    const newWay = clusterAt(pulumi.output({ kubeconfig }));
    sequence.wait((after) => newWay.barrier(after, (api) => waitForEndpoint(api, name, spec, endpoint)));
  }
  if (intent.encryption)
    sequence.wait((after) => admin.cluster.operation(parent, encrypting(name, seed.cluster, intent), after));
  if (encryptionKey.phase === "activate")
    sequence.wait((after) =>
      admin.cluster.operation(parent, rewriting({ name, hosting, intent, seed: seed.cluster }), after),
    );
}

/** A ready pod does not prove the path to it, and the Kubernetes provider gives up on a cluster after one failed call. */
async function waitForEndpoint(api: KubeApi, name: string, spec: ShootSpec, endpoint: pulumi.Resource): Promise<void> {
  const missing = await waitUntil(ENDPOINT_SECONDS, async () => void (await api.ready()));
  if (!missing) return;
  const record = spec.endpoint.shared
    ? "that this name leads to the Service router in seed.namespace, then seed.router.clusterDomain"
    : "endpoint.host's DNS record";
  throw failure(
    `shoots.${name}.endpoint: the API server is ready, but ${api.server} cannot be reached from here (${missing}); ` +
      `check ${record} and endpoint.sourceRanges, and run Pulumi where the endpoint is routed`,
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
  parent,
  seed,
  sequence,
  onSeed,
}: Needs<"hosting" | "pki" | "endpoint" | "admin" | "parent" | "seed" | "onSeed">): pulumi.Resource[] {
  if (!spec.hibernated)
    sequence.wait((after) =>
      admin.cluster.operation(parent, releasingLeases(name, seed.cluster, hosting.namespace), after),
    );
  return sequence.step((after) => {
    const keys = new ControllerManagerKeys(name, { namespace: hosting.namespace, pki, internalURL }, onSeed(after));
    const manager = new KubeControllerManager(
      name,
      {
        ...hosting,
        networks: spec.networks,
        config: sized(spec, "kubeControllerManager"),
        workerless: spec.workerless,
        secrets: keys.secrets,
        shootKubeconfig: admin.kubeconfig,
      },
      onSeed(after),
    );
    return spec.workerless
      ? [manager]
      : [
          manager,
          new KubeScheduler(
            name,
            { ...hosting, config: sized(spec, "kubeScheduler"), pki, internalURL },
            onSeed(after),
          ),
        ];
  });
}

/** The first objects inside the shoot: the ways into its API for administrators and for its own pods. */
export function addAccess({
  name,
  spec,
  credentials,
  pki,
  podSettings,
  hosting: { hibernated, rolloutTimeout },
  endpoint: { location, nodeProxy },
  sequence,
  inside,
}: Needs<"credentials" | "pki" | "podSettings" | "hosting" | "endpoint" | "inside">): void {
  const family = primaryFamily(spec.networks.services);
  const { shared } = spec.endpoint;
  if (nodeProxy) {
    const target = location.apply(forAgents).apply(({ host, port }) => ({ host, port, shared }));
    sequence.step((after) => [
      new NodeProxy(name, { ...podSettings, hibernated, rolloutTimeout, target, family }, inside(after)),
    ]);
  }
  const port = nodeProxy ? NODE_PROXY.port : undefined;
  sequence.step((after) => [
    new Delivery(name, { spec, credentials, pki, surroundings: { location, podSettings } }, inside(after)),
    new Admins(name, spec, inside(after)),
    ...(spec.workerless ? [] : [new ApiEndpoints(name, { location, family, port }, inside(after))]),
  ]);
}
