import { Etcd } from "../control-plane/etcd";
import { EtcdVolumes } from "../control-plane/etcd/volumes";
import { Backup } from "../lifecycle/backup";
import { restored, resumed } from "../lifecycle/backup/restore";
import { guardData } from "../guards/lost-data";
import type { Needs } from "./foundation";

/** Returns the URL at which the API server finds it. */
export function addEtcd({
  name,
  spec,
  parent,
  seed,
  hosting,
  namespace,
  pki,
  credentials,
  sequence,
  onSeed,
}: Needs<"parent" | "seed" | "hosting" | "namespace" | "pki" | "credentials" | "onSeed">): string {
  const { etcd: config, deletionProtection } = spec;
  const [volumes, backup] = sequence.step(
    (after) =>
      [
        new EtcdVolumes(name, { ...hosting, config, deletionProtection }, onSeed(after)),
        ...(config.backup
          ? [
              new Backup(
                name,
                { ...hosting, config: config.backup, pki, credentials, pinned: config.restore?.snapshot },
                onSeed(after),
              ),
            ]
          : []),
      ] as const,
  );
  const request = config.restore && backup && { ...config.restore, store: backup.store };
  sequence.wait((after) => restored(volumes, { ...hosting, request }, after, parent));
  sequence.step((after) => [
    guardData({ name, spec, namespaceUID: namespace.metadata.uid }, seed.cluster, onSeed(after)),
  ]);
  const [etcd] = sequence.step(
    (after) => [new Etcd(name, { ...hosting, config, pki, claimSpec: volumes.claimSpec }, onSeed(after))] as const,
  );
  if (!spec.hibernated) sequence.wait((after) => resumed(etcd, request, after, parent));
  return etcd.url;
}
