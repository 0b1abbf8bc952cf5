import { Etcd } from "../control-plane/etcd";
import { defragmentingBeforeSleep } from "../control-plane/etcd/defragmentation";
import { protecting, unprotecting } from "../control-plane/etcd/disks";
import { founding } from "../control-plane/etcd/loss";
import { membersOf } from "../control-plane/etcd/member";
import { EtcdVolumes } from "../control-plane/etcd/volumes";
import { foundingOf } from "../guards/lost-data";
import { podsIn } from "../guards/observe";
import { SELECTORS } from "../kubernetes/names";
import { Backup } from "../lifecycle/backup";
import { type AgentFiles, rescuer } from "../lifecycle/backup/pods";
import { restoring, resuming, tryingOlderBackup } from "../lifecycle/backup/restore";
import { notesOnBackups, snapshotBeforeSleep, upgradeSnapshots } from "../lifecycle/backup/snapshots";
import { rehearsals } from "../lifecycle/copy/rehearsal";
import { importing } from "../lifecycle/import/data";
import { addDataReceipt } from "../records/declare";
import type { Barrier } from "../runtime/barrier";
import type { Operation } from "../runtime/cluster";
import type { Foundation } from "./foundation";

export interface EtcdStep {
  /** Where the API server finds it. */
  readonly url: string;
  /** With backups, what their agent runs on. */
  readonly files?: AgentFiles;
  /** For a new shoot, which has no data to wait for: opens when the API server may start beside it. */
  readonly starting?: Barrier;
  /** Starts what a restore has stopped, if that must wait for the API servers and the controllers. */
  readonly resumesLate?: Operation;
}

export function addEtcd(foundation: Foundation): EtcdStep {
  const { name, namespace, spec, mode, intent, step, observed, hosting, pki, restore, sequence, operate, onSeed } =
    foundation;
  const { etcd: config, deletionProtection } = spec;
  const upgrade = upgradeSnapshots(foundation, restore.does !== undefined);
  const rehearsal = rehearsals(foundation, restore.does !== undefined);
  operate(rehearsal.first);
  operate(tryingOlderBackup(restore, observed, hosting));
  operate(upgrade.first);

  const [volumes, backup] = sequence.step(
    (after) =>
      [
        new EtcdVolumes(name, { ...hosting, config, deletionProtection }, onSeed(after)),
        ...addBackup(foundation, after),
      ] as const,
  );
  const files = backup?.files;
  operate(restoring(restore, { ...hosting, files, scope: volumes }));
  operate(importing(foundation));
  const occasion = foundingOf(foundation);
  operate(founding(namespace, occasion));
  addReceipt(foundation);
  // Before etcd, which may be broken, while a PVC may get its volume only once etcd's pod starts.
  if (!deletionProtection) operate(unprotecting(observed.volumes));

  const args = {
    ...hosting,
    config,
    pki,
    claimSpec: volumes.claimSpec,
    rescuer: files && rescuer(hosting, files),
    pods: podsIn(observed, SELECTORS.etcd),
    lastQuota: observed.record.quota,
  };
  const [etcd] = sequence.step((after) => [new Etcd(name, args, onSeed(after))] as const);
  if (deletionProtection) operate(protecting(observed.volumes, mode === "awake" ? membersOf(hosting) : []));
  // The steps run backwards then, so the API servers have stopped and no write comes after these.
  if (mode === "asleep") {
    operate(defragmentingBeforeSleep(name, hosting, observed.etcd));
    operate(snapshotBeforeSleep(foundation));
  }
  const resume = resuming(restore, hosting);
  // The programs that the restore has stopped are too new for its data. Their own steps start the older ones.
  const resumesLate = intent.goesBackWith && step.isRollback ? resume : undefined;
  if (!resumesLate) operate(resume);
  operate(rehearsal.late);
  operate(upgrade.late);
  return {
    url: etcd.url,
    files,
    resumesLate,
    starting: occasion === "first" && !restore.does ? etcd.starting() : undefined,
  };
}

function addBackup(foundation: Foundation, after: Barrier): Backup[] {
  const { name, spec, mode, intent, host, observed, hosting, pki, credentials, restore, onSeed } = foundation;
  const { backup: config, restore: asked } = spec.etcd;
  if (!config) return [];
  // A copy that changed with each sleep would make waking depend on the bucket.
  const origin = {
    seed: host.identity,
    intent: { ...intent, mode: "awake", schedules: undefined },
    restoreID: asked?.id,
  } as const;
  const check = { origin, checked: notesOnBackups(observed).bucketChecked, mayFail: restore.does !== undefined };
  const args = {
    ...hosting,
    config,
    pki,
    credentials,
    pinned: asked?.snapshot,
    check: mode === "abandoned" ? undefined : check,
  };
  return [new Backup(name, args, onSeed(after))];
}

/** Comes after the restore, so that one that failed excuses nothing. Asleep, the state keeps what it knows. */
function addReceipt({ name, mode, seed, recorded, home, parent, restore, sequence }: Foundation): void {
  const data = mode === "awake" ? { namespaceUID: home.metadata.uid, restoreID: restore.lastID } : recorded?.data;
  if (data && seed.cluster.isLive) sequence.step((after) => [addDataReceipt(parent, name, data, after)]);
}
