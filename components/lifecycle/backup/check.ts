import * as pulumi from "@pulumi/pulumi";
import { type Hosting, rolloutSeconds } from "../../kubernetes/hosting";
import type { Operation } from "../../runtime/cluster";
import { sha256 } from "../../runtime/component";
import { valueOf } from "../../runtime/barrier";
import { BackupJobs, CHECKED, readCronJob } from "./jobs";
import { type KeyCopy, sealKeyCopy } from "./key-copy";
import { isPending, readLedger } from "./ledger";

interface Subject {
  /** All that decides whether the bucket can be used, and the encryption keys. */
  readonly access: pulumi.Output<unknown>;
  readonly recipients: readonly string[];
  readonly copy: pulumi.Output<KeyCopy>;
  readonly restoreID?: string;
}

/** Tries the bucket from the seed, and stores keys in it before any server uses them. */
export function checkingBucket(
  shoot: string,
  hosting: Hosting,
  { access, recipients, copy, restoreID }: Subject,
): Operation {
  const hasCopy = recipients.length > 0;
  const checksum = () =>
    valueOf(pulumi.output([access, hasCopy && [recipients, copy]]).apply((all) => sha256(sorted(all))));
  return {
    shoot,
    name: "check-bucket",
    async pending(seed) {
      const checked = (await readCronJob(seed, hosting.namespace))?.metadata?.annotations?.[CHECKED];
      if (checked && checked === (await checksum())) return undefined;
      return `tries the backup bucket from the seed${hasCopy ? ", and stores an encrypted copy of the keys there" : ""}`;
    },
    async run(seed) {
      const jobs = new BackupJobs(seed, hosting.namespace, "up", rolloutSeconds(hosting));
      const [keys, checked] = await Promise.all([valueOf(copy), checksum()]);
      if (!keys || !checked)
        return `shoots.${shoot}.etcd.backup: needs keys that this run leaves out; run a whole \`pulumi up\``;
      const outcome = await jobs.task("check", { KEY_COPY: hasCopy ? await sealKeyCopy(keys, recipients) : undefined });
      if (outcome.problem !== undefined) {
        const failure = `shoots.${shoot}.etcd.backup.s3: ${outcome.problem}\nMend that block, or the keys in credentials.${shoot}; no backup is taken until then`;
        // A restore only reads, so a bucket that is full must not stand in its way.
        const restores = restoreID !== undefined && isPending(await readLedger(seed, hosting.namespace), restoreID);
        return restores ? void (await pulumi.log.warn(failure)) : failure;
      }
      for (const warning of outcome.result.warnings)
        await pulumi.log.warn(`shoots.${shoot}.etcd.backup.s3: ${warning}`);
      await jobs.note(CHECKED, checked);
      return undefined;
    },
  };
}

/** A value that has been through the state comes back with its keys in another order. */
function sorted(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  return Object.entries(value)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, inner]) => [key, sorted(inner)]);
}
