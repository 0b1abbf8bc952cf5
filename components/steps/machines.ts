import * as pulumi from "@pulumi/pulumi";
import { type Cloud, cloudOf } from "../clouds";
import { runs } from "../guards/observe";
import { NODE_LOCAL_DNS_ADDRESS, rangeOf, rangesOf } from "../kubernetes/addresses";
import { kubeletDNSAddress } from "../kubernetes/cluster-dns";
import { imageFor, mirrored } from "../kubernetes/images";
import { API_SERVER } from "../kubernetes/names";
import { MachineApi } from "../machines/api";
import { MetadataPolicy } from "../machines/api/metadata-policy";
import type { NodeConfig } from "../machines/arguments";
import { ClusterAutoscaler } from "../machines/autoscaler";
import { MachineController } from "../machines/controller";
import { MACHINE_CONTROLLER } from "../machines/names";
import { OperatingSystemManager } from "../machines/operating-system-manager";
import { WorkerPools } from "../machines/pools";
import { stopDiskUsers } from "../machines/pools/hibernation";
import { stopMachineController } from "../machines/stopping";
import { Teardown } from "../machines/teardown";
import { wouldLeaveCloudResources } from "../machines/teardown/sleep-seal";
import { MachineWebhook } from "../machines/webhook";
import { activeGeneration } from "../pki/rotation";
import { allOf, type Barrier } from "../runtime/barrier";
import { sha256 } from "../runtime/component";
import { guardedCloud } from "../spec/credential-guard";
import { mirrorEndpoint } from "../spec/mirrors";
import { partsOf } from "../spec/pools";
import { mapValues } from "../spec/values";
import { isAutoscaled } from "../spec/workers-fields";
import type { Foundation, Running } from "./foundation";

/** Must come before the API server, which protects the credential guard only while the shoot has a cloud. */
export function addCloudRemoval({ namespace, spec, mode, observed, operate }: Foundation): void {
  if (!cloudOf(spec.cloud) && !spec.workerless && mode === "awake")
    operate(stopMachineController(namespace, observed, spec.teardown.timeout));
}

/** The controllers come with the cloud and not with the pools, as they must outlast the last pool. */
export function addMachines(step: Running): void {
  const { name, spec, mode, hosting, pki, endpoint, sequence, onSeed, inside } = step;
  const { internalURL } = endpoint;
  const cloud = cloudOf(spec.cloud);
  if (!cloud || spec.workerless) return;
  const autoscaler = Object.values(spec.workers).some(isAutoscaled);
  const nodes = nodeConfigOf(step);
  // A sleeping API could not create it, and has no pod to keep out.
  const closesMetadata = cloud.metadata.length > 0 && spec.addons.networkPlugin === "calico" && mode === "awake";

  sequence.step((after) => [
    new MachineApi(
      name,
      {
        seedNamespace: hosting.namespace,
        authorities: pki.bundle("cluster"),
        serviceAccountKeyGeneration: activeGeneration(spec.rotation.serviceAccountKey),
        autoscaler,
        guarded: guardedCloud(spec),
      },
      inside(after),
    ),
    ...(closesMetadata ? [new MetadataPolicy(name, { addresses: cloud.metadata }, inside(after))] : []),
  ]);
  addControllers(step, nodes);
  addPools(step, cloud, nodes);
  const hasZones = Object.values(spec.workers).some(({ zones }) => zones);
  const config = { balanceSimilarNodeGroups: hasZones || undefined, ...spec.autoscaler };
  // Last, so that it is the first to stop when the shoot falls asleep, and cannot refill a pool.
  if (autoscaler)
    sequence.step((after) => [
      new ClusterAutoscaler(name, { ...hosting, pki, internalURL, config, replicas: replicasOf(step) }, onSeed(after)),
    ]);
}

/** Controllers on two seeds would each delete the machines that the other makes. */
function mayControl({ seed: { spec: seed } }: Running): boolean {
  return !seed.movedFrom || seed.previousSeedFenced;
}

function replicasOf(step: Running): number | undefined {
  return mayControl(step) ? undefined : 0;
}

function nodeConfigOf({ spec, hosting }: Running): NodeConfig {
  const [{ services }, mirrors] = [spec.networks, spec.nodeSettings.registryMirrors];
  const endpoints = (urls: string[]) => urls.map((url) => mirrorEndpoint(url, spec.version));
  // The container runtime's own default would bypass the mirror.
  const { pauseImage = (hosting.registry ?? hosting.mirrors) && imageFor("pause", hosting), httpProxy } =
    spec.nodeSettings;
  // The container runtime hands its proxy to the network plugin, which dials the API at a Service's address.
  const noProxy = [...spec.nodeSettings.noProxy, ...(httpProxy ? rangesOf(spec.networks) : [])];
  return {
    clusterDNS: kubeletDNSAddress({
      services,
      nodeLocalDNS: spec.addons.nodeLocalDNS.enabled,
      proxyMode: spec.kubeProxy.mode,
    }),
    nodeSettings: {
      ...spec.nodeSettings,
      ...(mirrors && { registryMirrors: mapValues(mirrors, endpoints) }),
      noProxy,
      pauseImage: pauseImage && mirrored(pauseImage, hosting),
    },
    externalCloudProvider: true,
  };
}

function addControllers(step: Running, nodes: NodeConfig): void {
  const { name, spec, hosting, pki, credentials, endpoint, sequence, onSeed } = step;
  const { internalURL } = endpoint;
  const replicas = replicasOf(step);
  // The rest is for backups, charts and manifests.
  const cloudKeys = cloudOf(spec.cloud)?.credentials.flat() ?? [];
  sequence.step((after) => {
    const opts = onSeed(after);
    const machines = new MachineController(
      name,
      {
        ...hosting,
        ...nodes,
        credentials: Object.fromEntries(Object.entries(credentials).filter(([key]) => cloudKeys.includes(key))),
        replicas,
        cloud: spec.cloud,
        kubeconfig: pki.kubeconfig(MACHINE_CONTROLLER, { user: MACHINE_CONTROLLER, server: internalURL }),
        apiHost: new URL(internalURL).hostname,
        services: spec.networks.services,
        nodeLocalDNS: nodes.clusterDNS === NODE_LOCAL_DNS_ADDRESS,
      },
      opts,
    );
    return [
      machines,
      new MachineWebhook(name, { ...hosting, pki, access: machines.access }, opts),
      new OperatingSystemManager(name, { ...hosting, pki, internalURL, nodes, replicas }, opts),
    ];
  });
}

function addPools(step: Running, cloud: Cloud, nodes: NodeConfig): void {
  const { name, spec, mode, observed, parent, home, hosting, pki, endpoint, admin, sequence, onSeed, inside } = step;
  const { timeout, abandon } = spec.teardown;

  // Asleep there is no machine to delete and no API to ask.
  const deletion = { deletedWith: mode !== "awake" || abandon ? parent : undefined };
  const shared = {
    cloud,
    settings: spec.cloud,
    clusterID: hosting.namespace,
    version: spec.version,
    authorityGeneration: spec.rotation.authorities.generation,
    tokenGeneration: activeGeneration(spec.rotation.serviceAccountKey),
    families: spec.networks.pods.map((range) => rangeOf(range).family),
  };
  // The API server stops only after the machines have gone.
  const isAPIUp = runs(observed, API_SERVER);
  const userData = pulumi
    .all([pki.bundle("cluster"), endpoint.url])
    .apply((shoot) => sha256([shoot, nodes, shared.tokenGeneration]));
  sequence.step((after) => {
    // Abandoning must be recorded even if the steps before it fail on a dead API.
    const start =
      mode === "abandoned"
        ? allOf(home)
        : mode === "asleep"
          ? admin.cluster.operation(parent, stopDiskUsers(name, isAPIUp), after)
          : after;
    const pools = new WorkerPools(
      name,
      {
        pools: partsOf(spec),
        shared,
        userData: pulumi.unsecret(userData),
        nodeSettings: pulumi.unsecret(endpoint.url.apply((url) => sha256([url, nodes]))),
        mode,
        controlled: mayControl(step),
        expectReady: spec.addons.networkPlugin !== "none",
        deletionProtection: spec.deletionProtection,
        timeout,
        seedNamespace: hosting.namespace,
        isAPIUp,
        isNew: !step.recorded && !spec.etcd.restore && !spec.etcd.import,
      },
      { ...inside(start), ...deletion },
    );
    // Whenever machines may exist, a teardown must run: it is armed before they are ready, and stood down after they have gone.
    const teardown = new Teardown(
      name,
      {
        ...hosting,
        pki,
        timeout,
        home: deletion.deletedWith ?? home,
        protect: wouldLeaveCloudResources(spec, mode),
        internalURL: endpoint.internalURL,
        onSeed: (ready: Barrier) => ({ ...onSeed(ready), ...deletion }),
      },
      { ...inside(mode === "awake" ? allOf(pools) : pools.ready), ...deletion },
    );
    return [pools, teardown];
  });
}
