import * as pulumi from "@pulumi/pulumi";
import { NodeProxy } from "../addons/core/node-proxy";
import { Admins } from "../control-plane/admins";
import { ApiEndpoints } from "../control-plane/api-endpoints";
import { KubeAPIServer } from "../control-plane/api-server";
import { apiServerSettingsOf } from "../control-plane/api-server/settings";
import { KubeControllerManager } from "../control-plane/controller-manager";
import { ControllerManagerKeys } from "../control-plane/controller-manager/secrets";
import { forAgents, urlOf } from "../control-plane/location";
import { KubeScheduler } from "../control-plane/scheduler";
import { newerNodes } from "../guards/skew";
import { primaryFamily, rangesOf } from "../kubernetes/addresses";
import { rolloutSeconds } from "../kubernetes/hosting";
import { NODE_PROXY } from "../kubernetes/routing";
import { sized } from "../kubernetes/sizes";
import { notingActivation } from "../lifecycle/activation";
import { revokingCredentials } from "../lifecycle/backup/credentials";
import { Delivery } from "../lifecycle/delivery";
import { checkingForOldKey, encrypting, rewriting } from "../lifecycle/encryption";
import { exempting } from "../lifecycle/import/webhooks";
import { releasingLeases } from "../lifecycle/leases";
import { repointed } from "../pki/kubeconfig";
import type { KubeApi } from "../runtime/api";
import { clusterAt } from "../runtime/live-cluster";
import { failure } from "../runtime/mode";
import { waitUntil } from "../runtime/wait";
import { isRouted } from "../spec/endpoint";
import type { ShootSpec } from "../spec/shoot";
import type { EtcdStep } from "./etcd";
import type { Foundation, Running } from "./foundation";

/** A new load balancer's name can take minutes to resolve. */
const ENDPOINT_SECONDS = 300;

export function addAPIServer(foundation: Foundation, etcd: EtcdStep, comesLast = false): void {
  const { name, spec, mode, credentials, seed, hosting, pki, endpoint, admin, sequence, operate, onSeed } = foundation;
  operate(checkingForOldKey(foundation, hosting));
  sequence.step((after) => [
    new KubeAPIServer(
      name,
      {
        ...hosting,
        pki,
        endpoint,
        etcdURL: etcd.url,
        etcdReady: after,
        credentials,
        ranges: rangesOf(spec.networks),
        gate: isRouted(spec.endpoint) ? { sourceRanges: spec.endpoint.sourceRanges } : undefined,
        ...apiServerSettingsOf(spec),
      },
      // Deleted ahead of the namespace: a server whose etcd has gone takes its whole grace period to stop.
      // Not if it comes last, since what is inside the shoot then does not depend on it.
      { ...onSeed(etcd.starting ?? after), ...(!comesLast && { deletedWith: undefined }) },
    ),
  ]);
  if (mode !== "awake") return;
  operate(notingActivation(foundation));
  sequence.wait((after) => admin.cluster.barrier(after, (api) => waitForEndpoint(api, name, spec, endpoint)));
  if (spec.endpoint.moving) {
    // `host` may still lead the old way, and the nodes are about to be sent the new one.
    const kubeconfig = pulumi
      .all([admin.kubeconfig, endpoint.location])
      .apply(([text, location]) => repointed(text, urlOf(forAgents(location))));
    const newWay = clusterAt(pulumi.output({ kubeconfig }));
    sequence.wait((after) => newWay.barrier(after, (api) => waitForEndpoint(api, name, spec, endpoint)));
  }
  operate(revokingCredentials(foundation.restore.does !== undefined), admin.cluster);
  operate(exempting(foundation), admin.cluster);
  operate(encrypting(foundation, seed.cluster), admin.cluster);
  operate(rewriting(foundation, hosting, seed.cluster), admin.cluster);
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

/** For a shoot that goes back: no kubelet may be newer than the API server. */
export function waitForOlderNodes({ name, spec: { version }, hosting, admin, sequence }: Foundation): void {
  const wait = async (api: KubeApi) => {
    const newer = await waitUntil(
      rolloutSeconds(hosting),
      async () => newerNodes(await api.list("Node"), version) || undefined,
    );
    if (!newer) return;
    throw failure(
      `shoots.${name}.version: the control plane has not gone back to ${version}, since these nodes have not: ${newer}; run \`pulumi up\` again when they have`,
    );
  };
  sequence.wait((after) => admin.cluster.barrier(after, wait));
}

/** Returns them, as they are before their pods run. */
export function addControllers(foundation: Foundation): pulumi.Resource[] {
  const { name, spec, mode, observed, hosting, pki, endpoint, admin, sequence, operate, onSeed } = foundation;
  const { internalURL } = endpoint;
  if (mode === "awake") operate(releasingLeases(name, observed), admin.cluster);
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
export function addAccess(running: Running): void {
  const { name, spec, credentials, pki, podSettings, hosting, endpoint, sequence, inside } = running;
  const [{ hibernated, rolloutTimeout }, { location, nodeProxy }] = [hosting, endpoint];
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
    new Delivery(name, { spec, hibernated, credentials, pki, surroundings: { location, podSettings } }, inside(after)),
    new Admins(name, { access: spec.access, hibernated }, inside(after)),
    ...(spec.workerless ? [] : [new ApiEndpoints(name, { location, family, port }, inside(after))]),
  ]);
}
