import type { V1JobSpec, V1Namespace, V1PersistentVolumeClaim } from "@kubernetes/client-node";
import * as pulumi from "@pulumi/pulumi";
import type { Restored } from "../../../agent/restore";
import { claimOf, MAX_MEMBERS, memberNames } from "../../kubernetes/etcd";
import { type Hosting, rolloutSeconds } from "../../kubernetes/hosting";
import type { ControlPlanePod } from "../../kubernetes/pod";
import type { KubeApi } from "../../runtime/api";
import type { Component } from "../../runtime/component";
import { allOf, type Gate, valueOf } from "../../runtime/gate";
import { jobSpec } from "../../runtime/job";
import { failure, placeholder } from "../../runtime/mode";
import { workloadPath } from "../../runtime/rollout";
import { BackupJobs, type Outcome } from "./jobs";
import { readLedger, writeLedger } from "./ledger";
import { ControlPlaneSwitch } from "./pause";
import { type AgentFiles, swapPod, unpackPod } from "./pods";
import { describeRestore, type Restore, restore, type RestoreActions } from "./procedure";

export interface RestoreArgs extends Hosting {
  /** Without one, only a restore that an earlier run left unfinished is carried on. */
  readonly request?: Restore & { readonly files: AgentFiles };
}

/** Opens when the volumes hold the data that etcd is to run on. `scope` is a component on the seed that `after` waits for. */
export function restored(scope: Component, args: RestoreArgs, after: Gate, parent: pulumi.Resource): Gate {
  const { namespace, request } = args;
  const record = request && recordRequest(scope, request, { parent, dependsOn: after });
  if (args.hibernated) return after;
  const { label, cluster } = scope;
  const done = cluster.operation(
    parent,
    {
      shoot: label,
      name: "restore",
      async pending(seed) {
        const isStopped = await new ControlPlaneSwitch(seed, namespace).hasStopped("StatefulSet");
        return (
          describeRestore(await readLedger(seed, namespace), request) ??
          (isStopped ? "starts etcd, which a restore left stopped" : undefined)
        );
      },
      async run(seed) {
        const firstAskedIn =
          record && (await valueOf(record.output as pulumi.Output<{ namespaceUID: string }>))?.namespaceUID;
        const wanted = request && {
          ...request,
          isFromLostNamespace: firstAskedIn !== (await namespaceUID(seed, namespace)),
        };
        const problem = await restore(actionsOn(seed, scope, args), wanted);
        if (problem) return `shoots.${label}.etcd.restore: ${problem}`;
        await new ControlPlaneSwitch(seed, namespace).startEtcd();
        return undefined;
      },
    },
    allOf(after, record),
  );
  // `--target` can leave the operation out. Members that are half swapped must never start, nor a new etcd without its data.
  return cluster.gate(done, async (seed) => {
    const isNew = request && !(await seed.get(workloadPath({ kind: "StatefulSet", namespace, name: "etcd" })));
    const unfinished = describeRestore(await readLedger(seed, namespace), isNew ? request : undefined);
    if (unfinished)
      throw failure(`shoots.${label}.etcd.restore: is unfinished; a whole \`pulumi up\` ${unfinished}`, scope);
  });
}

/** Opens when the API server and the controllers that a restore stopped are started again. `after` must wait for etcd. */
export function resumed(
  scope: Component,
  { request, ...hosting }: RestoreArgs,
  after: Gate,
  parent: pulumi.Resource,
): Gate {
  const { label, namespace, cluster } = scope;
  return cluster.operation(
    parent,
    {
      shoot: label,
      name: "resume",
      async pending(seed) {
        // In a preview, the restore has not stopped them yet.
        const isStopped =
          (await new ControlPlaneSwitch(seed, namespace).hasStopped("Deployment")) ||
          describeRestore(await readLedger(seed, namespace), request);
        return isStopped ? "starts the API server and the controllers again after the restore" : undefined;
      },
      run: (seed) =>
        new ControlPlaneSwitch(seed, namespace, rolloutSeconds(hosting)).startClients().then(() => undefined),
    },
    after,
  );
}

/** Outlives the ledger, so that a forgotten block does not run again on an emptied seed. */
function recordRequest(scope: Component, { id, snapshot }: Restore, opts: pulumi.CustomResourceOptions): pulumi.Stash {
  const unknown = placeholder("namespace UID");
  const uid = pulumi.runtime.isDryRun()
    ? unknown
    : scope.urn.apply(() => scope.cluster.read((seed) => namespaceUID(seed, scope.namespace), unknown));
  return new pulumi.Stash(
    `${scope.label}/etcd-restore/${id}`,
    { input: { snapshot, namespaceUID: uid } },
    { ...opts, ignoreChanges: ["input"] },
  );
}

async function namespaceUID(seed: KubeApi, namespace: string): Promise<string> {
  const uid = (await seed.get<V1Namespace>(`/api/v1/namespaces/${namespace}`))?.metadata?.uid;
  if (!uid) throw failure(`the seed has no namespace ${namespace}; run \`pulumi up --refresh\` to create it again`);
  return uid;
}

function actionsOn(seed: KubeApi, scope: Component, { request, ...hosting }: RestoreArgs): RestoreActions {
  const { namespace } = hosting;
  const controlPlane = new ControlPlaneSwitch(seed, namespace, rolloutSeconds(hosting));
  const jobs = new BackupJobs(seed, namespace, "restore", rolloutSeconds(hosting));
  const announce = (step: string) => pulumi.log.info(`restore: ${step}`, scope);
  const run = async (name: string, pod: ControlPlanePod) =>
    jobs.run<Restored>(`etcd-restore-${name}`, (await valueOf(pulumi.output(jobSpec(hosting, pod)))) as V1JobSpec);
  const report = async (outcome: Outcome<Restored>) => {
    if (outcome.problem !== undefined) return outcome.problem;
    const { snapshot, time, objects, warnings = [] } = outcome.result;
    await announce(`chose snapshot ${snapshot}, and has ${objects} objects as they were at ${time}`);
    for (const warning of warnings) await pulumi.log.warn(`restore: ${warning}`, scope);
    return undefined;
  };
  return {
    read: () => readLedger(seed, namespace),
    write: (entries) => writeLedger(seed, namespace, entries),
    async rehearse() {
      await announce("trying it in a throwaway etcd");
      return (await jobs.task("verify", { TARGET: request?.snapshot })).problem;
    },
    stop: () => controlPlane.stop(),
    async unpack() {
      await announce("the control plane is stopped; unpacking");
      if (!request) return "no snapshot is named";
      return report(await run("unpack", unpackPod(hosting, request.files, request.id, request.snapshot)));
    },
    async swap(id) {
      await announce(`setting the old data aside, as replaced-${id} on each volume`);
      for (const member of await membersWithVolumes(seed, namespace)) {
        const { problem } = await run(member, swapPod(hosting, id, member));
        if (problem) return `${member}: ${problem}`;
      }
      return undefined;
    },
    async resume() {
      await controlPlane.startEtcd();
      await controlPlane.startClients();
    },
  };
}

/** An unbound claim holds nothing, and a job would bind it to a zone with no regard for the members' spread. */
async function membersWithVolumes(seed: KubeApi, namespace: string): Promise<string[]> {
  const claims = await seed.list<V1PersistentVolumeClaim>(`/api/v1/namespaces/${namespace}/persistentvolumeclaims`);
  const isBound = (member: string) =>
    claims.some(({ metadata, spec }) => metadata?.name === claimOf(member) && spec?.volumeName);
  return memberNames(MAX_MEMBERS).filter((member, index) => index === 0 || isBound(member));
}
