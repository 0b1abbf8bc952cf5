import * as pulumi from "@pulumi/pulumi";
import { type Cloud, cloudOf } from "../clouds";
import { NODE_LOCAL_DNS_ADDRESS, rangeList, rangeOf } from "../kubernetes/addresses";
import { kubeletDNSAddress } from "../kubernetes/cluster-dns";
import { imageFor, withRegistry } from "../kubernetes/images";
import { MachineApi } from "../machines/api";
import type { NodeConfig } from "../machines/arguments";
import { ClusterAutoscaler } from "../machines/autoscaler";
import { CloudRecord } from "../machines/cloud-record";
import { MachineController } from "../machines/controller";
import { MACHINE_CONTROLLER } from "../machines/names";
import { OperatingSystemManager } from "../machines/operating-system-manager";
import { ownMachines, runsMachineController } from "../machines/own-machines";
import { WorkerPools } from "../machines/pools";
import { stopDiskUsers } from "../machines/pools/hibernation";
import { Teardown } from "../machines/teardown";
import { MachineWebhook } from "../machines/webhook";
import { activeGeneration } from "../pki/rotation";
import { KubeApi } from "../runtime/api";
import { sha256 } from "../runtime/component";
import { allOf, type Gate, gateOn } from "../runtime/gate";
import { failure } from "../runtime/mode";
import { guardedCloud } from "../spec/credential-guard";
import { isAutoscaled, machineDeploymentName } from "../spec/workers-fields";
import type { Plan, RunningPlan } from "./plan";

/** Once `cloud` is gone from the config, nothing could delete the machines of the user's own MachineDeployments. */
export function guardOwnMachines({ name, spec, hosting, endpoint, admin, sequence }: Plan): void {
  if (spec.cloud.provider !== "none" || spec.teardown.abandon || spec.hibernated) return;
  const connections = pulumi.all([endpoint.connection, admin]).apply(([seed, shoot]) => ({ ...seed, shoot }));
  sequence.wait((after) =>
    gateOn(after, endpoint.connection && connections, async (seed, { shoot }) => {
      if (!(await runsMachineController(seed, hosting.namespace))) return;
      const left = await ownMachines(await KubeApi.connect(shoot)).catch(
        (error: Error) => `unknown (${error.message})`,
      );
      if (!left) return;
      throw failure(
        `shoots.${name}.cloud: cannot be removed while machines that belong to no pool would keep running: ${left}. ` +
          "Delete their MachineDeployments first, or set teardown.abandon: true for this run",
      );
    }),
  );
}

/** The controllers come with the cloud and not with the pools, as they must outlast the last pool. */
export function addMachines(plan: RunningPlan): void {
  const {
    name,
    spec,
    hosting,
    pki,
    endpoint: { internalURL },
    sequence,
    onSeed,
    inside,
  } = plan;
  const cloud = cloudOf(spec.cloud);
  if (!cloud || spec.workerless) return;
  const autoscaler = Object.values(spec.workers).some(isAutoscaled);
  const nodes = nodeConfigOf(plan, cloud);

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
  ]);
  const controller = addControllers(plan, nodes);
  addPools(plan, cloud, nodes, controller);
  // Last, so that it is the first to stop when the shoot falls asleep, and cannot refill a pool.
  if (autoscaler)
    sequence.step((after) => [
      new ClusterAutoscaler(name, { ...hosting, pki, internalURL, replicas: replicasOf(plan) }, onSeed(after)),
    ]);
}

/** Controllers on two seeds would each delete the machines that the other makes. */
function mayControl({ seed }: RunningPlan): boolean {
  return !seed.movedFrom || seed.previousSeedFenced;
}

function replicasOf(plan: RunningPlan): number | undefined {
  return mayControl(plan) ? undefined : 0;
}

function nodeConfigOf({ spec, hosting }: RunningPlan, { externalCloudProvider }: Cloud): NodeConfig {
  const { services } = spec.networks;
  // The container runtime's own default would bypass the mirror.
  const { pauseImage = hosting.registry && imageFor("pause", hosting) } = spec.nodeSettings;
  return {
    clusterDNS: kubeletDNSAddress({
      services,
      nodeLocalDNS: spec.addons.nodeLocalDNS.enabled,
      proxyMode: spec.kubeProxy.mode,
    }),
    nodeSettings: { ...spec.nodeSettings, pauseImage: pauseImage && withRegistry(pauseImage, hosting.registry) },
    externalCloudProvider,
  };
}

function addControllers(plan: RunningPlan, nodes: NodeConfig): MachineController {
  const {
    name,
    spec,
    hosting,
    pki,
    credentials,
    endpoint: { internalURL },
    sequence,
    onSeed,
  } = plan;
  const replicas = replicasOf(plan);
  const record = new CloudRecord(name, { cloud: spec.cloud, abandon: spec.teardown.abandon }, onSeed());
  const [controller] = sequence.step((after) => {
    const opts = onSeed(allOf(after, record));
    const machines = new MachineController(
      name,
      {
        ...hosting,
        ...nodes,
        credentials,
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
      new MachineWebhook(
        name,
        { ...hosting, pki, access: machines.access, externalCloudProvider: nodes.externalCloudProvider === true },
        opts,
      ),
      new OperatingSystemManager(name, { ...hosting, pki, internalURL, nodes, replicas }, opts),
    ] as const;
  });
  return controller;
}

function addPools(plan: RunningPlan, cloud: Cloud, nodes: NodeConfig, controller: MachineController): void {
  const { name, spec, hosting, pki, endpoint, sequence, onSeed, inside } = plan;
  const { timeout, abandon } = spec.teardown;
  const home = onSeed().deletedWith;
  // Asleep there is no machine to delete and no API to ask.
  const deletion = { deletedWith: spec.hibernated || abandon ? home : undefined };
  const fleet = {
    cloud,
    settings: spec.cloud,
    clusterID: hosting.namespace,
    version: spec.version,
    authorityGeneration: spec.rotation.authorities.generation,
    tokenGeneration: activeGeneration(spec.rotation.serviceAccountKey),
    families: rangeList(spec.networks.pods).map((range) => rangeOf(range).family),
  };
  const seed = { connection: controller.connection, namespace: hosting.namespace };
  const deployments = Object.keys(spec.workers).map((pool) => machineDeploymentName(name, pool));
  const sleeper = { shoot: name, connection: plan.admin, seed, pools: deployments };
  const frozen = spec.hibernated && abandon;
  const userData = pulumi
    .all([pki.bundle("cluster"), endpoint.url])
    .apply((shoot) => sha256([shoot, nodes, fleet.tokenGeneration]));
  sequence.step((after) => {
    // Abandoning must be recorded even if the steps before it fail on a dead API.
    const start = frozen ? allOf(home) : spec.hibernated ? stopDiskUsers(onSeed().parent, sleeper, after) : after;
    const pools = new WorkerPools(
      name,
      {
        pools: spec.workers,
        fleet,
        userData: pulumi.unsecret(userData),
        state: frozen ? "frozen" : spec.hibernated ? "empty" : "running",
        controlled: mayControl(plan),
        expectReady: spec.addons.networkPlugin !== "none",
        deletionProtection: spec.deletionProtection,
        timeout,
        seed,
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
        home,
        internalURL: endpoint.internalURL,
        onSeed: (gate: Gate) => ({ ...onSeed(gate), ...deletion }),
      },
      { ...inside(spec.hibernated ? pools.ready : allOf(pools)), ...deletion },
    );
    return [pools, teardown];
  });
}
