import * as pulumi from "@pulumi/pulumi";
import { BACKUP } from "../../kubernetes/etcd";
import type { Hosting } from "../../kubernetes/hosting";
import type { Pki } from "../../pki/pki";
import { Component, sha256 } from "../../runtime/component";
import { addCronJob } from "../../runtime/job";
import { BACKUP_CREDENTIALS, type BackupSpec } from "../../spec/etcd";
import { backupPod, type Store } from "./pods";

export interface BackupArgs extends Hosting {
  readonly config: BackupSpec;
  readonly pki: Pki;
  /** The shoot's. Only the bucket's are used. */
  readonly credentials: Readonly<Record<string, pulumi.Input<string>>>;
  /** A snapshot that retention leaves alone, as a restore names it. */
  readonly pinned?: string;
}

/** Scheduled snapshots of a shoot's etcd in an S3 bucket. */
export class Backup extends Component {
  readonly store: Store;

  constructor(name: string, args: BackupArgs, opts?: pulumi.ComponentResourceOptions) {
    super("Backup", name, args.namespace, opts);
    const { config, pki } = args;
    const { certificate, privateKey } = pki.issue(BACKUP, {
      authority: "etcd",
      commonName: BACKUP,
      usages: ["client"],
    });
    const client = this.addSecret(`${BACKUP}-client`, {
      "ca.crt": pki.bundle("etcd"),
      "client.crt": certificate,
      "client.key": privateKey,
    });
    const credentials = Object.fromEntries(BACKUP_CREDENTIALS.map((key) => [key, args.credentials[key] ?? ""]));
    const authority = config.s3.caBundle ? { "ca.crt": config.s3.caBundle } : undefined;
    const secret = this.addSecret(`${BACKUP}-bucket`, { ...credentials, ...authority }, { salt: pki.checksumSalt() });
    this.store = { config, secret, fingerprints: fingerprintsOf(pki) };
    addCronJob(this, args, {
      name: BACKUP,
      schedule: config.schedule,
      pod: backupPod(args, this.store, client, args.pinned),
    });
  }
}

/** Stored in every manifest: a change to this format makes all snapshots unusable. A hash gives no random key away. */
function fingerprintsOf({ encryptionKeys }: Pki): pulumi.Output<string> {
  const each = encryptionKeys.map(({ name, secret }) =>
    secret.apply((key) => `${name}:${sha256(["snapshot", key]).slice(0, 16)}`),
  );
  return pulumi.unsecret(pulumi.all(each).apply((fingerprints) => fingerprints.join(" ")));
}
