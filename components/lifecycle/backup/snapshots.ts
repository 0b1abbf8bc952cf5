/** The snapshots that a run takes beside the scheduled ones. */

import * as pulumi from "@pulumi/pulumi";
import type { Facts } from "../../guards/facts";
import { deploymentIn, isEtcdUp, type Observed } from "../../guards/observe";
import { type Hosting, rolloutSeconds } from "../../kubernetes/hosting";
import { API_SERVER, VERSION_LABEL } from "../../kubernetes/names";
import { minorOf } from "../../kubernetes/versions";
import { activeGeneration } from "../../pki/rotation";
import type { Notes } from "../../records/format";
import { writeSeedRecord } from "../../records/seed";
import type { Operation } from "../../runtime/cluster";
import { digestOf } from "../../runtime/component";
import { messageOf } from "../../runtime/rest";
import { because } from "../../runtime/wait";
import { progressOf } from "../progress";
import { BackupJobs } from "./jobs";

type Shoot = Pick<Facts, "name" | "spec" | "intent" | "step" | "observed"> & { readonly hosting: Hosting };

interface Occasion {
  readonly subject: string;
  /** Follows "takes a snapshot", if one is due. */
  readonly why: string | false;
  /** What a failure means for the run, which it ends. Without it, a failure is a warning. */
  readonly remedy?: string | false;
  /** Of the data, if that is not the run's. */
  readonly minor?: number;
  /** By which the occasion is known to be over. */
  readonly note?: Notes;
}

const UPGRADE_REMEDY = "Fix the backups in a run of their own, or remove that block to upgrade without them";

/** They hold only for backups that have been on ever since. */
export function notesOnBackups({ record, hasBackupJob }: Observed): Notes {
  return hasBackupJob && record.finished?.backups ? record : {};
}

/** A run that has to fix etcd, or that turns backups on, must not wait for one. */
const isPossible = ({ etcd, hasBackupJob }: Observed) => isEtcdUp(etcd) && hasBackupJob;

/**
 * The `first` comes before the run changes anything. The `late` one comes once etcd runs, if it was down or asleep, had
 * no backups until this run, or is restored, which takes its own snapshot of the data that it replaces.
 */
export function upgradeSnapshots(shoot: Shoot, restores: boolean): Record<"first" | "late", Operation> {
  const { intent, observed } = shoot;
  const { finished } = observed.record;
  const serving = deploymentIn(observed, API_SERVER)?.spec?.template.metadata?.labels?.[VERSION_LABEL];
  const upgradesAPI =
    (finished?.version ?? serving ?? intent.version) !== intent.version ||
    (finished?.binaries !== intent.binaries && finished !== undefined);
  const upgradesEtcd = (finished ?? intent).etcdVersion !== progressOf(shoot).finished.etcdVersion;
  const upgrades = intent.mode === "awake" && (upgradesAPI || upgradesEtcd);
  const isFirst = !restores && isPossible(observed);
  const minor = minorOf((restores && intent.goesBackWith ? undefined : serving) ?? intent.version);
  return {
    first: snapshot(shoot, {
      subject: "upgrade",
      minor,
      why: upgrades && isFirst && "before the upgrade",
      remedy: `this run has upgraded nothing. ${UPGRADE_REMEDY}`,
    }),
    late: snapshot(shoot, {
      subject: "upgrade-api",
      minor,
      why: upgrades && !isFirst && "as soon as etcd runs, before the API servers are upgraded",
      // etcd has its new version by now, and a failure that protects nothing must not keep a shoot from waking.
      remedy: upgradesAPI && `the API servers are not upgraded. ${UPGRADE_REMEDY}`,
    }),
  };
}

/** The volumes keep the data, so a bucket that is away keeps no shoot awake. */
export function snapshotBeforeSleep(shoot: Shoot): Operation {
  return snapshot(shoot, { subject: "sleep", why: isPossible(shoot.observed) && "before etcd stops" });
}

/** So that a member that restores itself never finds only data from before a restore or a rollback, or under a retired key. */
export function snapshotOfChanges(shoot: Shoot, restores: boolean): Operation {
  const { spec, intent, observed } = shoot;
  const generation = activeGeneration(spec.rotation.encryptionKey);
  const causes = [spec.etcd.restore?.id, spec.etcd.abandonLostData, generation > 1 ? generation : undefined];
  const note = { changedSnapshot: digestOf(causes).slice(0, 16) };
  const isDue =
    restores ||
    shoot.step.isRollback ||
    // The log does not say which minor wrote it, so what the new one writes must follow a snapshot of its own.
    shoot.step.minor === "up" ||
    (causes.some(Boolean) && notesOnBackups(observed).changedSnapshot !== note.changedSnapshot);
  return snapshot(shoot, {
    subject: "changed",
    note,
    why: intent.mode === "awake" && Boolean(isDue) && "of the data as this run leaves it",
  });
}

/** Comes when all else is deployed, and protects the shoot until the first scheduled one. */
export function firstSnapshot(shoot: Shoot): Operation {
  const { endpoint, bucket, prefix } = shoot.spec.etcd.backup?.s3 ?? {};
  const note = { firstSnapshot: digestOf([endpoint, bucket, prefix]).slice(0, 16) };
  const isDue = shoot.intent.mode === "awake" && notesOnBackups(shoot.observed).firstSnapshot !== note.firstSnapshot;
  return snapshot(shoot, { subject: "first", note, why: isDue && "as the first in this bucket" });
}

function snapshot({ name, intent, hosting }: Shoot, { subject, why, remedy, note, minor }: Occasion): Operation {
  const field = "etcd.backup";
  return {
    name: "snapshot",
    subject,
    field,
    does: intent.backups && why && `takes a snapshot ${why}`,
    async run(seed) {
      try {
        const saved = await new BackupJobs(seed, hosting.namespace, "up", rolloutSeconds(hosting)).snapshot({
          keepAll: true,
          minor,
        });
        await pulumi.log.info(`shoots.${name}.${field}: saved ${saved.name ?? "a snapshot"}`);
        if (note) await writeSeedRecord(seed, hosting.namespace, note);
      } catch (error) {
        if (remedy) because("no snapshot could be taken", remedy)(error);
        await pulumi.log.warn(`shoots.${name}.${field}: no snapshot could be taken: ${messageOf(error)}`);
      }
    },
  };
}
