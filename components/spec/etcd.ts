import { z } from "zod";
import { objectName, quantity } from "./fields";
import type { ShootRule } from "./rule";

export const etcdSchema = z.strictObject({
  storage: quantity.default("10Gi").describe("Size of each member's volume. It can grow, never shrink."),
  quota: quantity.default("4Gi").describe("The most that the database may hold."),
  storageClass: objectName.optional().describe("Class of the volumes. Default: the seed's. It cannot change later."),
});

export type EtcdSpec = z.output<typeof etcdSchema>;

export const etcdRules: readonly ShootRule[] = [];

/** The keys of `credentials.<shoot>` that backups read. */
export const BACKUP_CREDENTIALS = ["s3AccessKeyID", "s3SecretAccessKey"] as const;
