import * as pulumi from "@pulumi/pulumi";
import type { Restored } from "../../../agent/restore";
import { LATEST } from "../../../agent/settings";
import { isBound, readVolumes } from "../../control-plane/etcd/disks";
import { targetOf } from "../../spec/backup";
import type { Facts } from "../../guards/facts";
import { isEtcdUp, type Observed } from "../../guards/observe";
import { FOUNDER, MAX_MEMBERS, memberNames } from "../../kubernetes/etcd";
import { type Hosting, rolloutSeconds } from "../../kubernetes/hosting";
import { listed } from "../../kubernetes/names";
import type { ControlPlanePod } from "../../kubernetes/pod";
import { minorOf } from "../../kubernetes/versions";
import { entryOf, type RestoreEntry, type Restores } from "../../records/format";
import { readSeedRecord, writeSeedRecord } from "../../records/seed";
import type { KubeApi } from "../../runtime/api";
import type { Operation } from "../../runtime/cluster";
import { jobOf } from "../../runtime/job";
import { messageOf } from "../../runtime/rest";
import { because, failOn } from "../../runtime/wait";
import { BackupJobs } from "./jobs";
import { ControlPlaneSwitch, isPaused } from "./pause";
import { type AgentFiles, swapPod, unpackPod } from "./pods";
import { describeRestore, restore, type Restore, type RestoreActions, swappingIn } from "./procedure";

const field = "etcd.restore";

export interface RestoreWork {
  /** What the config asks for, unless the state knows that it has run. */
  readonly request?: Restore;
  /** Undefined if the volumes hold the data that etcd is to run on. */
  readonly does?: string;
  /** A restore has stopped the API server and the controllers, or is about to. */
  readonly pauses: boolean;
  /** Of the last restore that has run, before this run and once its own has. */
  readonly doneID?: string;
  readonly lastID?: string;
  /** Of the data that is replaced. */
  readonly dataMinor?: number;
  /** The same, if the restore takes the shoot back from that minor. */
  readonly olderThan?: number;
}

/** What the state knows to have run never runs again, though the seed's record be lost or old. */
const without = (restores: Restores, doneID?: string) =>
  Object.fromEntries(Object.entries(restores).filter(([id]) => id !== doneID));

export function restoreWork({ spec, intent, step, recorded, observed }: Facts): RestoreWork {
  const [asked, doneID] = [spec.etcd.restore, recorded?.data?.restoreID];
  const request = asked && asked.id !== doneID ? { id: asked.id, snapshot: targetOf(asked) } : undefined;
  if (intent.mode !== "awake") return { request, pauses: false };
  const restores = without(observed.record.restores, doneID);
  const does =
    describeRestore(restores, request) ??
    (isPaused(observed.etcd) ? "starts etcd, which a restore left stopped" : undefined);
  const pauses = does !== undefined || observed.deployments.some(isPaused);
  const dataMinor = minorOf((observed.record.finished ?? intent).version);
  const olderThan = intent.goesBackWith && step.isRollback ? dataMinor : undefined;
  return {
    request,
    does,
    pauses,
    dataMinor,
    olderThan,
    doneID,
    lastID: request?.id ?? swappingIn(restores)?.[0] ?? doneID,
  };
}

/** Every later minor reads what an earlier one has stored. */
export function objectionToMinor(
  { snapshot, minor }: Pick<Restored, "snapshot" | "minor">,
  wanted: number,
  olderThan?: number,
) {
  if (minor && minor > wanted)
    return `snapshot ${snapshot} was made by Kubernetes 1.${minor}, which 1.${wanted} may not be able to read; choose an older one, or upgrade first`;
  return minor || !olderThan
    ? undefined
    : `snapshot ${snapshot} does not say which Kubernetes made it; restore it under 1.${olderThan}`;
}

const isDated = ({ askedAt, latest }: RestoreEntry) => (askedAt ?? latest) !== undefined;

/** A restore that has left the config unmade may be asked for again, and `latest` then means a later backup. */
export function forgettingRequests({ spec, intent, observed }: Facts): Operation {
  const dropped = Object.entries(observed.record.restores).filter(
    ([id, entry]) => id !== spec.etcd.restore?.id && entry.phase === "asked" && isDated(entry),
  );
  // Replaced and not deleted, or the entry of an older format would count again.
  const restores = Object.fromEntries(dropped.map(([id, { snapshot, phase }]) => [id, { snapshot, phase }]));
  return {
    name: "forget-restore",
    field,
    does: dropped.length > 0 && `forgets restore ${listed(Object.keys(restores))}, which has not run`,
    run: (seed) => writeSeedRecord(seed, intent.namespace, { restores }),
  };
}

/** etcd goes on taking snapshots of the data that is to be replaced, and `latest` must mean none of those. */
export function notingRequest({ request }: RestoreWork, { intent: { namespace }, observed }: Facts): Operation {
  const { id = "", snapshot } = request ?? {};
  const known = entryOf(observed.record.restores, id);
  const isNew = !known || (known.phase === "asked" && !isDated(known));
  const isDue = snapshot === LATEST && isNew && isEtcdUp(observed.etcd);
  return {
    name: "restore",
    subject: "request",
    field,
    does: isDue && `notes when restore ${id} was asked for`,
    async run(seed) {
      // Snapshots have their times from the seed's nodes, which this machine's clock need not agree with.
      const entry = { snapshot: LATEST, phase: "asked", askedAt: await seed.now(namespace) } as const;
      await writeSeedRecord(seed, namespace, { restores: { [id]: entry } });
    },
  };
}

interface Place extends Hosting {
  /** Undefined without backups, when only a restore that was left unfinished is carried on. */
  readonly files?: AgentFiles;
  /** Its messages are logged under this. */
  readonly scope: pulumi.Resource;
}

/**
 * Comes before the backups get the older minor. If the restore were refused only after that, their snapshots would name
 * a minor that cannot read them.
 */
export function tryingOlderBackup(
  { request, olderThan }: RestoreWork,
  { hasBackupJob, record }: Observed,
  hosting: Hosting,
): Operation {
  const { id = "", snapshot = "" } = request ?? {};
  const isAsked = request !== undefined && (entryOf(record.restores, id)?.phase ?? "asked") === "asked";
  const minor = minorOf(hosting.version);
  return {
    name: "restore",
    subject: "trial",
    field,
    isVital: true,
    does: isAsked && hasBackupJob && olderThan !== undefined && `checks that 1.${minor} can read the backup`,
    async run(seed) {
      const { latest, askedAt } = entryOf((await readSeedRecord(seed, hosting.namespace)).restores, id) ?? {};
      const choice =
        snapshot === LATEST
          ? { TARGET: latest ?? LATEST, ASKED_AT: latest ? undefined : askedAt }
          : { TARGET: snapshot };
      await new BackupJobs(seed, hosting.namespace, "restore", rolloutSeconds(hosting))
        .task("verify", choice)
        .then((trial) => failOn(objectionToMinor(trial, minor, olderThan)))
        .catch(because("the backup is refused, and nothing was changed"));
    },
  };
}

/** Members that are half swapped must never start, nor a new etcd without its data. */
export function restoring(work: RestoreWork, place: Place): Operation {
  async function run(seed: KubeApi) {
    await restore(actionsOn(seed, place, work), work.request);
    await new ControlPlaneSwitch(seed, place.namespace).startEtcd();
  }
  return { name: "restore", field, isVital: true, does: work.does, run };
}

/** Must come once etcd runs. */
export function resuming({ pauses }: RestoreWork, hosting: Hosting): Operation {
  const does = pauses && "starts the API server and the controllers again after the restore";
  const run = (seed: KubeApi) =>
    new ControlPlaneSwitch(seed, hosting.namespace, rolloutSeconds(hosting)).startClients();
  return { name: "resume", field, does, run };
}

function actionsOn(
  seed: KubeApi,
  { files, scope, ...hosting }: Place,
  { doneID, olderThan, dataMinor }: RestoreWork,
): RestoreActions {
  const { namespace } = hosting;
  const controlPlane = new ControlPlaneSwitch(seed, namespace, rolloutSeconds(hosting));
  const jobs = new BackupJobs(seed, namespace, "restore", rolloutSeconds(hosting));
  const announce = (step: string) => pulumi.log.info(`restore: ${step}`, scope);
  const warn = (message: string) => pulumi.log.warn(`restore: ${message}`, scope);
  const run = async (name: string, pod: ControlPlanePod) =>
    jobs.run<Restored>(`etcd-restore-${name}`, await jobOf(hosting, pod));
  return {
    read: async () => without((await readSeedRecord(seed, namespace)).restores, doneID),
    write: (restores) => writeSeedRecord(seed, namespace, { restores }),
    async rehearse(target, askedAt) {
      await announce("trying it in a throwaway etcd");
      const trial = await jobs.task("verify", { TARGET: target, ASKED_AT: askedAt });
      failOn(objectionToMinor(trial, minorOf(hosting.version), olderThan));
      return trial;
    },
    // A restore is what fixes a broken etcd, and it needs no room in the bucket.
    async keepReplaced(id) {
      await controlPlane.stopClients();
      if (!isEtcdUp(await seed.get("StatefulSet", { namespace, name: "etcd" })))
        return announce("etcd is not running, so no snapshot is taken of what it may hold");
      await jobs.task("undo", { ID: id, MINOR: dataMinor?.toString() }).then(
        ({ name }) => announce(`to take this restore back, restore snapshot ${name}`),
        (error: unknown) =>
          warn(`the replaced data stays only on the volumes, as no snapshot could be taken: ${messageOf(error)}`),
      );
    },
    stop: () => controlPlane.stop(),
    async unpack(id, target) {
      await announce("the control plane is stopped; unpacking");
      const {
        snapshot,
        time,
        objects,
        warnings = [],
      } = await run("unpack", unpackPod(hosting, files as AgentFiles, id, target));
      await announce(`chose snapshot ${snapshot}, and has ${objects} objects as they were at ${time}`);
      for (const warning of warnings) await warn(warning);
    },
    async swap(id) {
      await announce(`setting the old data aside, as replaced-${id} on each volume`);
      const volumes = await readVolumes(seed, namespace);
      // An unbound PVC holds nothing, and a job would bind it to a zone with no regard for the members' spread.
      for (const member of memberNames(MAX_MEMBERS).filter((name) => name === FOUNDER || isBound(volumes, name)))
        await run(member, swapPod(hosting, id, member)).catch(because(member));
    },
    async resume() {
      await controlPlane.startEtcd();
      await controlPlane.startClients();
    },
  };
}
