import * as pulumi from "@pulumi/pulumi";
import { adoptingReleases } from "../addons/helm";
import { DestroyLock } from "../lifecycle/destroy-lock";
import { progressOf } from "../lifecycle/progress";
import { sealSleep } from "../machines/teardown/sleep-seal";
import type { Plan } from "../plan";
import { addProgress } from "../records/declare";
import { allOf, type Barrier } from "../runtime/barrier";
import type { ClusterProvider } from "../runtime/provider";
import { seal } from "../summary/seal";
import { addFirstSnapshotAndLog, addSnapshotOfChanges } from "./backups";
import { addCloud } from "./cloud";
import { addAccess, addAPIServer, addControllers, waitForOlderNodes } from "./control-plane";
import { addCoreAddons } from "./core-addons";
import { addEditors } from "./editors";
import { addEtcd } from "./etcd";
import { addFoundation } from "./foundation";
import { addHosts } from "./hosts";
import { addIsolation } from "./isolation";
import { addCloudRemoval, addMachines } from "./machines";
import { addMonitoring } from "./monitoring";
import { addOptionalAddons } from "./optional-addons";
import { accessTo, type ShootAccess } from "./provider";

export type Declared = ReturnType<typeof declareShoot>;

/** A shoot's steps, in their order while it is awake. */
export function declareShoot(
  parent: pulumi.Resource,
  plan: Plan,
  after: Barrier | undefined,
  providerFor: (access: ShootAccess) => ClusterProvider,
) {
  const foundation = addFoundation(parent, plan, after);
  const { name, namespace, spec, mode, seed, sequence, pki, endpoint, hosting, home, admin, onSeed } = foundation;
  addIsolation(foundation);
  const etcd = addEtcd(foundation);
  addCloudRemoval(foundation);
  // Nothing may be newer than the API servers, so they go back last.
  const { step, restore } = foundation;
  const isReversed = (step.minor ?? step.binaries) === "back" && step.canReverse && !restore.pauses;
  if (!isReversed) {
    addAPIServer(foundation, etcd);
    addSnapshotOfChanges(foundation);
  }

  // The provider takes seconds to load the API's schema, which it does while the controllers' pods start.
  const access = accessTo(foundation, isReversed ? [] : addControllers(foundation));
  if (etcd.resumesLate) foundation.operate(etcd.resumesLate);
  const provider = providerFor(access);
  const transformations = mode === "awake" && plan.record.isRecovered ? [adoptingReleases(admin.cluster)] : [];
  // Not with the namespace: a refresh takes one that was deleted by hand out of the state, and this option with it.
  const inside = (dependsOn: Barrier) => ({
    parent,
    providers: [provider],
    deletedWith: parent,
    transformations,
    dependsOn,
  });
  const running = { ...foundation, inside };
  const steps = [addAccess, addCoreAddons, addHosts, addCloud, addMachines, addOptionalAddons, addEditors];
  for (const add of steps) add(running);
  if (isReversed) {
    if (!spec.workerless) waitForOlderNodes(foundation);
    addControllers(foundation);
    addAPIServer(foundation, etcd, true);
    addSnapshotOfChanges(foundation);
  }
  addFirstSnapshotAndLog(foundation, etcd.files);
  addMonitoring(running);

  const done = allOf(sequence.close(), pki);
  const onNamespace = { parent, provider: seed.provider, deletedWith: home, dependsOn: done };
  const progress = seed.cluster.isLive ? allOf(addProgress(name, namespace, progressOf(plan), onNamespace)) : done;
  const lock = { ...hosting, stateRevision: foundation.stateRevision };
  const complete = seed.cluster.isLive ? allOf(new DestroyLock(name, lock, onSeed(progress))) : done;
  const expiries = pki.expiries();
  const last = seal(parent, plan, endpoint.url, expiries, sealSleep(parent, name, spec, mode, complete));
  return {
    plan,
    access,
    provider,
    complete,
    last,
    expiries,
    kubeconfig: foundation.kubeconfig,
    endpoint: endpoint.url,
  };
}
