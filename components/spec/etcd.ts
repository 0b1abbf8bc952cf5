import coerce from "semver/functions/coerce";
import { z } from "zod";
import { etcdVersionOf } from "../kubernetes/etcd";
import { comesWhileAwake, nextTimes } from "../kubernetes/schedules";
import { amountOf } from "../kubernetes/units";
import { backupRules, backupSchema, restoreSchema } from "./backup";
import { objectName, quantity, schedule } from "./fields";
import type { ShootRule } from "./rule";

/** The database, a second copy of it while it is defragmented or restored, and its log. */
const VOLUME_PER_QUOTA = 2.5;
const LEAST_QUOTA = "8Mi";
const LARGEST_ADVISED_QUOTA = "8Gi";

const USUAL_DEFRAGMENTATION = "30 3 * * *";

export const etcdSchema = z.strictObject({
  storage: quantity
    .default("10Gi")
    .describe("Size of each member's volume, at least 2.5 times the quota. It can grow, never shrink."),
  quota: quantity.default("4Gi").describe("The most that the database may hold."),
  storageClass: objectName
    .optional()
    .describe("Class of the volumes. Default: the seed's. It cannot change once a PVC has a volume."),
  defragmentation: z
    .strictObject({
      schedule: schedule
        .default(USUAL_DEFRAGMENTATION)
        .describe(
          "When free space is given back, as a cron schedule in UTC. Each member pauses in turn. It also runs as the shoot falls asleep.",
        ),
    })
    .prefault({})
    .describe("Regular defragmentation."),
  backup: backupSchema.optional().describe("Scheduled snapshots. Default: none."),
  restore: restoreSchema.optional().describe("Replaces the shoot's data with a backup from `backup.s3`."),
  import: z
    .strictObject({
      snapshot: z.string().min(1).describe("The file with the snapshot of its etcd, from the project's folder."),
      lastRevision: z
        .int()
        .min(1)
        .optional()
        .describe("The old etcd's revision, if the run cannot reach that etcd to ask."),
    })
    .optional()
    .describe("The kubeadm cluster that the first run takes over. `seedbed import` sets it. Later runs ignore it."),
  abandonLostData: z
    .string()
    .optional()
    .describe(
      "The name of one loss of data, which a failed run gives, to go on without a restore: empty, or with a volume that came back old.",
    ),
});

export type EtcdSpec = z.output<typeof etcdSchema>;

function inBinaryUnits(bytes: number, round: (amount: number) => number): string {
  const mebibytes = round(bytes / 2 ** 20);
  return mebibytes > 0 && mebibytes % 1024 === 0 ? `${mebibytes / 1024}Gi` : `${mebibytes}Mi`;
}

const quotaRule: ShootRule = function* ({ etcd: { quota, storage } }, { path, error, warning }) {
  const [needed, allowed] = [amountOf(quota) * VOLUME_PER_QUOTA, amountOf(storage) / VOLUME_PER_QUOTA];
  if (amountOf(quota) < amountOf(LEAST_QUOTA)) {
    yield error("etcd.quota", `${quota} is too little for a new cluster; set ${LEAST_QUOTA} or more, such as 4Gi`);
  } else if (needed > amountOf(storage)) {
    const lower =
      allowed < amountOf(LEAST_QUOTA) ? "" : `, or lower the quota to ${inBinaryUnits(allowed, Math.floor)}`;
    const message =
      `${quota} is too large for ${path}.etcd.storage (${storage}), which must be ${VOLUME_PER_QUOTA} times the quota to leave room to defragment ` +
      `and restore; raise storage to ${inBinaryUnits(needed, Math.ceil)}${lower}`;
    yield error("etcd.quota", message, "etcd.storage");
  } else if (amountOf(quota) > amountOf(LARGEST_ADVISED_QUOTA)) {
    const message = `${quota} is more than the ${LARGEST_ADVISED_QUOTA} that etcd advises; expect long pauses when it is defragmented, or lower it`;
    yield warning("etcd.quota", message);
  }
};

/** The first with the paths that the probes ask. */
const OLDEST_ETCD = "3.5.11";

const imageRule: ShootRule = function* ({ images: { etcd: image } }, { error }) {
  if (image === undefined) return;
  const version = coerce(etcdVersionOf(image));
  if (!version) {
    const message = `${image} does not tell etcd's version, by which upgrades are validated; give a tag such as :3.6.5, which a digest may follow`;
    yield error("images.etcd", message);
  } else if (version.compare(OLDEST_ETCD) < 0) {
    yield error("images.etcd", `${image} is too old to answer the probes; use ${OLDEST_ETCD} or later`);
  }
};

const scheduleRule: ShootRule = function* ({ etcd, hibernation }, { warning }) {
  for (const block of ["backup", "defragmentation"] as const) {
    const [key, given] = [`etcd.${block}.schedule`, etcd[block]?.schedule];
    // Defragmenting as the shoot falls asleep does all that the default is for.
    if (!given || (block === "defragmentation" && given === USUAL_DEFRAGMENTATION)) continue;
    if (nextTimes(given, 1)?.length === 0)
      yield warning(key, `"${given}" never comes, as those months have no such day; choose another`);
    else if (!comesWhileAwake(given, hibernation?.schedules ?? []))
      yield warning(
        key,
        `"${given}" comes only while the shoot sleeps, so its job never runs; choose a waking hour, in UTC`,
        "hibernation",
      );
  }
};

export const etcdRules: readonly ShootRule[] = [quotaRule, scheduleRule, ...backupRules, imageRule];
