import type { V1JobSpec } from "@kubernetes/client-node";
import * as pulumi from "@pulumi/pulumi";
import type { Restored } from "../../../agent/restore";
import { claimOf, MAX_MEMBERS, memberNames } from "../../kubernetes/etcd";
import { type Hosting, rolloutSeconds } from "../../kubernetes/hosting";
import type { ControlPlanePod } from "../../kubernetes/pod";
import { type KubeApi, unlessGone } from "../../runtime/api";
import type { Component } from "../../runtime/component";
import { allOf, type Barrier, valueOf } from "../../runtime/barrier";
import { jobSpec } from "../../runtime/job";
import { failure } from "../../runtime/mode";
import { BackupJobs, type Outcome, snapshotMark } from "./jobs";
import { readLedger, writeLedger } from "./ledger";
import { ControlPlaneSwitch, isEtcdRunning } from "./pause";
import { type AgentFiles, swapPod, unpackPod } from "./pods";
import { describeRestore, restore, type RestoreActions } from "./procedure";
import type { RecordedRestore } from "./request";

export interface RestoreArgs extends Hosting {
  /** Without one, only a restore that an earlier run left unfinished is carried on. */
  readonly request?: RecordedRestore & { readonly files: AgentFiles };
}

/** Opens when the volumes hold the data that etcd is to run on. `scope` is a component on the seed that `after` waits for. */
export function restored(scope: Component, args: RestoreArgs, after: Barrier, parent: pulumi.Resource): Barrier {
  const { namespace, request } = args;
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
          (await workLeft(seed, namespace, request)) ??
          (isStopped ? "starts etcd, which a restore left stopped" : undefined)
        );
      },
      async run(seed) {
        const problem = await restore(actionsOn(seed, scope, args), await request?.recall(seed));
        if (problem) return `shoots.${label}.etcd.restore: ${problem}`;
        await new ControlPlaneSwitch(seed, namespace).startEtcd();
        return undefined;
      },
    },
    allOf(after, request?.record),
  );
  // `--target` can leave the operation out. Members that are half swapped must never start, nor a new etcd without its data.
  return cluster.barrier(done, async (seed) => {
    const isNew = request && !(await seed.get("StatefulSet", { namespace, name: "etcd" }));
    const unfinished = await workLeft(seed, namespace, isNew ? request : undefined);
    if (unfinished)
      throw failure(`shoots.${label}.etcd.restore: is unfinished; a whole \`pulumi up\` ${unfinished}`, scope);
  });
}

/** Opens when the API server and the controllers that a restore stopped are started again. `after` must wait for etcd. */
export function resumed(
  scope: Component,
  { request, ...hosting }: RestoreArgs,
  after: Barrier,
  parent: pulumi.Resource,
): Barrier {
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
          (await workLeft(seed, namespace, request));
        return isStopped ? "starts the API server and the controllers again after the restore" : undefined;
      },
      run: (seed) =>
        new ControlPlaneSwitch(seed, namespace, rolloutSeconds(hosting)).startClients().then(() => undefined),
    },
    after,
  );
}

async function workLeft(seed: KubeApi, namespace: string, request?: RecordedRestore): Promise<string | undefined> {
  return describeRestore(await readLedger(seed, namespace), await request?.recall(seed));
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
    async rehearse(target, askedAt) {
      await announce("trying it in a throwaway etcd");
      return jobs.task("verify", { TARGET: target, ASKED_AT: askedAt });
    },
    // A restore is what fixes a broken etcd, and it needs no room in the bucket.
    async keepReplaced(id) {
      const running = await controlPlane.stopClients();
      if (running) return running;
      if (!(await isEtcdRunning(seed, namespace))) {
        await announce("etcd is not running, so no snapshot is taken of what it may hold");
        return undefined;
      }
      const outcome = await jobs.task("undo", { ID: id });
      if (outcome.problem === undefined)
        await announce(`to take this restore back, restore snapshot ${outcome.result.name}`);
      else
        await pulumi.log.warn(
          `restore: the replaced data stays only on the volumes, as no snapshot could be taken: ${outcome.problem}`,
          scope,
        );
      return undefined;
    },
    stop: () => controlPlane.stop(),
    async unpack(id, target) {
      await announce("the control plane is stopped; unpacking");
      if (!request) return "no snapshot is named";
      return report(await run("unpack", unpackPod(hosting, request.files, id, target)));
    },
    async swap(id) {
      await announce(`setting the old data aside, as replaced-${id} on each volume`);
      // A run that left the restore out may have taken the snapshot that is meant to follow it.
      await jobs.note(snapshotMark("changed"), "").catch(unlessGone);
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

/** An unbound PVC holds nothing, and a job would bind it to a zone with no regard for the members' spread. */
async function membersWithVolumes(seed: KubeApi, namespace: string): Promise<string[]> {
  const claims = await seed.list("PersistentVolumeClaim", { namespace });
  const isBound = (member: string) =>
    claims.some(({ metadata, spec }) => metadata?.name === claimOf(member) && spec?.volumeName);
  return memberNames(MAX_MEMBERS).filter((member, index) => index === 0 || isBound(member));
}
