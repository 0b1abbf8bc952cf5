import type { V1StorageClass } from "@kubernetes/client-node";
import { claimOf, MAX_MEMBERS, memberNames } from "../../kubernetes/etcd";
import { isHighlyAvailable } from "../../kubernetes/hosting";
import { unlessForbidden } from "../../runtime/api";
import { type Check, forEach } from "./check";

const DEFAULT_MARKS = ["storageclass.kubernetes.io", "storageclass.beta.kubernetes.io"].map(
  (group) => `${group}/is-default-class`,
);

const isDefault = ({ metadata }: V1StorageClass) =>
  DEFAULT_MARKS.some((key) => metadata?.annotations?.[key] === "true");

export const checkStorage: Check = (seed, { shoots }) =>
  forEach(shoots, async ({ name, namespace, spec }) => {
    const wanted = spec.etcd.storageClass;
    const classes = await seed.list("StorageClass");
    if (classes.some((found) => (wanted ? found.metadata?.name === wanted : isDefault(found)))) return [];

    const claims = await seed.list("PersistentVolumeClaim", { namespace });
    const unbound = memberNames(isHighlyAvailable(spec) ? MAX_MEMBERS : 1).filter(
      (member) => !claims.some((claim) => claim.metadata?.name === claimOf(member) && claim.spec?.volumeName),
    );
    if (unbound.length === 0) return [];
    // Volumes that were made by hand need no StorageClass.
    const volumes = await seed.list("PersistentVolume").catch(unlessForbidden);
    const free = volumes?.filter(
      (volume) => volume.status?.phase === "Available" && (volume.spec?.storageClassName || undefined) === wanted,
    );
    if (free && free.length >= unbound.length) return [];

    const fault = wanted
      ? `the seed has no storage class "${wanted}"`
      : "is not set, and the seed has no default storage class";
    const names = classes.map(({ metadata }) => metadata?.name).join(", ");
    const remedy = names
      ? `set it to one of: ${names}`
      : "install a storage driver on the seed, and name its class here";
    return [
      {
        path: `shoots.${name}.etcd.storageClass`,
        message: `${fault}, so etcd would get no volume; ${remedy}`,
        warning: !free,
      },
    ];
  });
