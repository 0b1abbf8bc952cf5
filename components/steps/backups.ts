import { BackupLog } from "../lifecycle/backup/log";
import type { AgentFiles } from "../lifecycle/backup/pods";
import { Snapshots } from "../lifecycle/backup/snapshots";
import { activeGeneration } from "../pki/rotation";
import type { Needs } from "./foundation";

/** Comes once the API server runs, and every Secret is under the active key. */
export function addSnapshotOfChanges({
  name,
  spec,
  parent,
  seed,
  hosting,
  sequence,
}: Needs<"parent" | "seed" | "hosting">): void {
  const { backup, restore, abandonLostData } = spec.etcd;
  if (!backup || spec.hibernated) return;
  const generation = activeGeneration(spec.rotation.encryptionKey);
  const change = { restore: restore?.id, abandonLostData, key: generation > 1 ? generation : undefined };
  sequence.wait((after) => seed.cluster.operation(parent, new Snapshots(name, hosting).afterChange(change), after));
}

/** The log begins from the first snapshot. */
export function addFirstSnapshotAndLog(
  { name, spec, parent, seed, hosting, sequence, onSeed }: Needs<"parent" | "seed" | "hosting" | "onSeed">,
  files: AgentFiles | undefined,
): void {
  const { backup } = spec.etcd;
  if (!backup || !files) return;
  const { endpoint, bucket, prefix } = backup.s3;
  const first = new Snapshots(name, hosting).first({ endpoint, bucket, prefix });
  if (!spec.hibernated) sequence.wait((after) => seed.cluster.operation(parent, first, after));
  if (!backup.continuous) return;
  // Asleep the steps run backwards, and the log would wait for files that wait for it. So it stops after etcd, with every write.
  if (spec.hibernated) new BackupLog(name, { ...hosting, files }, onSeed());
  else sequence.step((after) => [new BackupLog(name, { ...hosting, files }, onSeed(after))]);
}
