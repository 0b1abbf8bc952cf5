/** What the agent and the pods that run it must agree on. */

export const PLACES = {
  program: "/etc/backup/agent",
  settings: "/etc/backup/settings",
  /** The bucket's credentials, and `ca.crt` if it has a CA of its own. */
  bucket: "/etc/bucket",
  work: "/work",
} as const;

export const METRICS_PORT = 2382;

/** How many snapshots stay: the newest `last`, and the newest one in each of so many hours, days, weeks and months. */
export type Keep = Readonly<Partial<Record<"last" | "hourly" | "daily" | "weekly" | "monthly", number>>>;

/** The file `settings.json`. It is read for each task, so that a change restarts no etcd member. */
export interface Settings {
  /** The shoot's folder, as rclone names it. */
  readonly folder: string;
  /** rclone's environment, without credentials. */
  readonly rclone: Readonly<Record<string, string | undefined>>;
  readonly keep: Keep;
  /** A snapshot that retention leaves alone, as a restore names it. */
  readonly pinned?: string;
  /** The bucket is meant to hold a copy of all keys. */
  readonly copiesKeys: boolean;
  /** Of the Kubernetes that the shoot acts as: 34 for 1.34. */
  readonly minor?: number;
  /** `<name>:<fingerprint>` for each encryption key, the one that encrypts first. */
  readonly fingerprints: readonly string[];
}

/** rclone's variable for each file in `PLACES.bucket`, whose names are those of the shoot's credentials. */
export const CREDENTIAL_VARIABLES = {
  s3AccessKeyID: "RCLONE_S3_ACCESS_KEY_ID",
  s3SecretAccessKey: "RCLONE_S3_SECRET_ACCESS_KEY",
} as const;

/** The target of a restore that asks for the newest data. */
export const LATEST = "latest";

/** The ConfigMap in the shoot's `kube-system` in which a member that has restored itself says what was lost. */
export const LOSS_REPORT = "seedbed-data-loss";

/** With an id, it is the group of a short-lived credential, and begins the names of its record and bindings. */
export const CREDENTIAL_GROUP = "seedbed:credential:";
