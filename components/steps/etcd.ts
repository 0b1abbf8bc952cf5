import { Etcd } from "../control-plane/etcd";
import { defragmentingBeforeSleep } from "../control-plane/etcd/defragmentation";
import { protecting, unprotecting } from "../control-plane/etcd/disks";
import { founding } from "../control-plane/etcd/loss";
import { membersOf } from "../control-plane/etcd/member";
import { EtcdVolumes } from "../control-plane/etcd/volumes";
import { guardData, recordsFounding } from "../guards/lost-data";
import { Backup } from "../lifecycle/backup";
import { type AgentFiles, rescuer } from "../lifecycle/backup/pods";
import { askForRestore } from "../lifecycle/backup/request";
import { restored, resumed } from "../lifecycle/backup/restore";
import { Snapshots } from "../lifecycle/backup/snapshots";
import type { Operation } from "../runtime/cluster";
import { allOf } from "../runtime/barrier";
import type { Needs } from "./foundation";

/** Returns the URL at which the API server finds it, and with backups what their agent runs on. */
export function addEtcd(
  needs: Needs<"intent" | "parent" | "seed" | "hosting" | "namespace" | "pki" | "credentials" | "onSeed">,
): { url: string; files?: AgentFiles } {
  const { name, spec, intent, parent, seed, hosting, namespace, pki, credentials, sequence, onSeed } = needs;
  const { etcd: config, deletionProtection, hibernated } = spec;
  const operate = (operation: Operation) => sequence.wait((after) => seed.cluster.operation(parent, operation, after));
  const snapshots = config.backup && new Snapshots(name, hosting);
  if (snapshots && !hibernated) operate(snapshots.beforeUpgrade(intent, config.restore?.id));

  // A copy that changed with each sleep would make waking depend on the bucket.
  const awake = { ...intent, hibernated: false, abandoned: false, schedules: undefined };
  const origin = seed.identity.apply((identity) => ({ seed: identity, intent: awake }));
  const backupArgs = {
    ...hosting,
    pki,
    credentials,
    origin,
    restoreID: config.restore?.id,
    pinned: config.restore?.snapshot,
    abandoned: intent.abandoned,
  };
  const [volumes, backup] = sequence.step(
    (after) =>
      [
        new EtcdVolumes(name, { ...hosting, config, deletionProtection }, onSeed(after)),
        ...(config.backup ? [new Backup(name, { ...backupArgs, config: config.backup }, onSeed(after))] : []),
      ] as const,
  );
  const files = backup?.files;
  // Outside the sequence, so that it sees etcd as the run found it, also as the shoot falls asleep.
  const place = { cluster: seed.cluster, namespace: hosting.namespace, uid: namespace.metadata.uid };
  const asked = config.restore && askForRestore(name, config.restore, place, { parent, dependsOn: onSeed().dependsOn });
  const request = asked && files && { ...asked, files };
  sequence.wait((after) => restored(volumes, { ...hosting, request }, after, parent));
  const home = { name: hosting.namespace, uid: namespace.metadata.uid };
  const [guard] = sequence.step(
    (after) => [guardData({ name, spec, namespace: home }, seed.cluster, onSeed(after))] as const,
  );
  // Declared asleep too, or the state would forget them. The guard comes after them then, and must not be waited for.
  operate(founding(name, home.name, { isDue: async () => !hibernated && (await recordsFounding(guard)) }));
  // The members themselves take the names that they give.
  const abandoned = config.abandonLostData?.startsWith("loss-") ? undefined : config.abandonLostData;
  if (abandoned) operate(founding(name, home.name, { abandoned, isDue: async () => !hibernated }));
  // Before etcd, which may be broken, while a PVC may get its volume only once etcd's pod starts.
  operate(unprotecting(name, home.name, !deletionProtection));
  const etcdArgs = { ...hosting, config, pki, claimSpec: volumes.claimSpec, rescuer: files && rescuer(hosting, files) };
  const [etcd] = sequence.step((after) => [new Etcd(name, etcdArgs, onSeed(after))] as const);
  operate(protecting(name, home.name, deletionProtection, hibernated ? [] : membersOf(hosting)));
  if (hibernated && !intent.abandoned) operate(defragmentingBeforeSleep(name, hosting));
  if (!hibernated) sequence.wait((after) => resumed(etcd, { ...hosting, request }, after, parent));
  // The steps run backwards then, so the API servers have stopped and no write comes after it.
  else if (snapshots && !intent.abandoned)
    sequence.wait((after) => seed.cluster.operation(parent, snapshots.beforeSleep(), allOf(after, asked?.record)));
  if (snapshots && !hibernated) operate(snapshots.beforeAPIUpgrade(intent));
  return { url: etcd.url, files };
}
