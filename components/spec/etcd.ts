import coerce from "semver/functions/coerce";
import { z } from "zod";
import { etcdVersionOf } from "../kubernetes/etcd";
import { amountOf } from "../kubernetes/units";
import { isSchedule } from "./etcd-schedule";
import { dnsLabel, objectName, quantity, text } from "./fields";
import type { ShootRule } from "./rule";
import { show } from "./wording";

/** The keys of `credentials.<shoot>` that backups read. */
export const BACKUP_CREDENTIALS = ["s3AccessKeyID", "s3SecretAccessKey"] as const;

/** The database, a second copy of it while it is defragmented or restored, and its log. */
const VOLUME_PER_QUOTA = 2.5;
const LEAST_QUOTA = "8Mi";
const LARGEST_ADVISED_QUOTA = "8Gi";

const schedule = text(
  isSchedule,
  'is not a cron schedule; write minute, hour, day, month and weekday, such as "0 * * * *"',
);

const s3Schema = z.strictObject({
  endpoint: text(
    (value) => /^https?:\/\/[^\s/@?#]+\/?$/.test(value) && URL.canParse(value),
    "is not an S3 endpoint; write one such as https://s3.example.com, with no bucket and no credentials",
  ).describe("The URL of the S3-compatible service."),
  bucket: text(/^[a-zA-Z0-9][\w.-]{1,254}$/, "is not a bucket's name; write the name alone, such as etcd").describe(
    "The bucket. It must exist.",
  ),
  prefix: text(
    /^\w[\w.-]*(\/\w[\w.-]*)*$/,
    "is not a folder; write one such as backups/eu, with no slash at either end",
  )
    .optional()
    .describe("A folder in the bucket. Snapshots go to `<prefix>/<namespace>/`."),
  region: text(/^[\w-]+$/, "is not a region; write one such as eu-central-1")
    .optional()
    .describe("The region that requests are signed for."),
  pathStyle: z
    .boolean()
    .default(true)
    .describe("Name the bucket in the URL's path. With false it is named in the host."),
  caBundle: text(/-----BEGIN CERTIFICATE-----/, "is not a certificate; paste it in PEM")
    .optional()
    .describe("The authorities that the endpoint is checked against, in PEM. Default: the public ones."),
});

const backupSchema = z.strictObject({
  schedule: schedule.default("0 * * * *").describe("When a snapshot is taken, as a cron schedule in UTC."),
  keep: z.int().min(1).default(48).describe("How many snapshots are kept."),
  s3: s3Schema.describe(
    "Where snapshots go. The keys are `s3AccessKeyID` and `s3SecretAccessKey` in the shoot's credentials.",
  ),
});

const restoreSchema = z.strictObject({
  snapshot: text(
    /^\d{4}-\d\d-\d\dT\d\d-\d\d-\d\dZ$/,
    'is not a snapshot\'s name; write one such as "2026-12-01T03-00-00Z", without .db',
  ).describe("The snapshot's name."),
  id: dnsLabel.describe("A name of your choice for this restore. Each id runs once."),
});

export const etcdSchema = z.strictObject({
  storage: quantity
    .default("10Gi")
    .describe("Size of each member's volume, at least 2.5 times the quota. It can grow, never shrink."),
  quota: quantity.default("4Gi").describe("The most that the database may hold."),
  storageClass: objectName.optional().describe("Class of the volumes. Default: the seed's. It cannot change later."),
  defragmentation: z
    .strictObject({
      schedule: schedule
        .default("30 3 * * *")
        .describe("When free space is given back, as a cron schedule in UTC. Each member pauses in turn."),
    })
    .prefault({})
    .describe("Regular defragmentation."),
  backup: backupSchema.optional().describe("Scheduled snapshots. Default: none."),
  restore: restoreSchema.optional().describe("Replaces the shoot's data with a snapshot from `backup.s3`."),
  abandonLostData: z
    .string()
    .optional()
    .describe("The UID of the shoot's lost namespace, which a refused run names, to start empty without a restore."),
});

export type EtcdSpec = z.output<typeof etcdSchema>;
export type BackupSpec = z.output<typeof backupSchema>;
export type RestoreSpec = z.output<typeof restoreSchema>;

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

const backupRule: ShootRule = function* ({ etcd: { backup, restore } }, { name, path, credentials, error, warning }) {
  if (restore && !backup) {
    const message = `has no bucket to read ${show(restore.snapshot)} from; set ${path}.etcd.backup.s3`;
    yield error("etcd.restore", message, "etcd.backup");
  }
  const missing = BACKUP_CREDENTIALS.filter((key) => !credentials[key]).map((key) => `credentials.${name}.${key}`);
  if (backup && missing.length > 0) {
    const message = `backups will fail without ${missing.join(" and ")}; run \`pulumi config set --secret --path ${missing[0]}\``;
    yield warning("etcd.backup.s3", message);
  }
  if (backup?.s3.endpoint.startsWith("http:")) {
    const message = `${show(backup.s3.endpoint)} sends snapshots in clear, where only Secrets are encrypted; use https`;
    yield warning("etcd.backup.s3.endpoint", message);
  }
};

/** The first with the paths that the probes ask. */
const OLDEST_ETCD = "3.5.11";

const imageRule: ShootRule = function* ({ images: { etcd: image } }, { error }) {
  if (image === undefined) return;
  const version = coerce(etcdVersionOf(image));
  if (!version) {
    const message = `${image} does not tell etcd's version, by which upgrades are judged; give a tag such as :3.6.5, which a digest may follow`;
    yield error("images.etcd", message);
  } else if (version.compare(OLDEST_ETCD) < 0) {
    yield error("images.etcd", `${image} is too old to answer the probes; use ${OLDEST_ETCD} or later`);
  }
};

export const etcdRules: readonly ShootRule[] = [quotaRule, backupRule, imageRule];
