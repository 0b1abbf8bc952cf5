import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { fingerprintOf } from "../../../agent/keys";
import type { Settings } from "../../../agent/settings";
import { BACKUP } from "../../kubernetes/etcd";
import type { Hosting } from "../../kubernetes/hosting";
import { minorOf } from "../../kubernetes/versions";
import type { Pki } from "../../pki/pki";
import { allOf, type Barrier } from "../../runtime/barrier";
import { Component, sha256 } from "../../runtime/component";
import { addCronJob } from "../../runtime/job";
import { BACKUP_CREDENTIALS, type BackupSpec, hasIdentity } from "../../spec/backup";
import { agentProgram, storeOf } from "./agent";
import { type BucketCheck, checkingBucket } from "./check";
import { KEYS_SECRET } from "./jobs";
import { type AgentFiles, backupPod } from "./pods";

export interface BackupArgs extends Hosting {
  readonly config: BackupSpec;
  readonly pki: Pki;
  /** The shoot's. Only the bucket's are used. */
  readonly credentials: Readonly<Record<string, pulumi.Input<string>>>;
  /** A snapshot that retention leaves alone, as a restore names it. */
  readonly pinned?: string;
  /** None for a shoot that is being given up, whose bucket need not work. */
  readonly check?: BucketCheck;
}

/** Scheduled snapshots of a shoot's etcd in an S3 bucket. */
export class Backup extends Component {
  readonly files: AgentFiles;
  /** Opens when the bucket is known to work, and has the keys that belong there. */
  readonly ready: Barrier;

  constructor(name: string, args: BackupArgs, opts?: pulumi.ComponentResourceOptions) {
    super("Backup", name, args.namespace, opts);
    const { config, pki } = args;
    const { recipients, serviceAccountAnnotations } = config;
    const store = storeOf(config, this.namespace, args.credentials);
    const keys = pulumi.output(pki.encryptionKeys);
    const settings = pulumi.unsecret(keys.apply((all) => all.map(fingerprintOf))).apply((fingerprints) => {
      const { keep } = config;
      return JSON.stringify(
        {
          ...store,
          keep,
          pinned: args.pinned,
          copiesKeys: recipients.length > 0,
          minor: minorOf(args.version),
          fingerprints,
        } satisfies Settings,
        undefined,
        2,
      );
    });
    const credentials = Object.fromEntries(BACKUP_CREDENTIALS.map((key) => [key, args.credentials[key] ?? ""]));
    const authority = config.s3.caBundle ? { "ca.crt": config.s3.caBundle } : undefined;
    const account = hasIdentity(config) ? this.addServiceAccount(config) : undefined;
    this.files = {
      program: this.addConfigMap(`${BACKUP}-agent`, { "agent.js": agentProgram() }),
      settings: this.addConfigMap(BACKUP, { "settings.json": settings }),
      bucket: this.addSecret(`${BACKUP}-bucket`, { ...credentials, ...authority }, { salt: pki.checksumSalt() }),
      client: this.addLogin(pki),
      identity: account && sha256(serviceAccountAnnotations),
    };
    const secret = this.addSecret(KEYS_SECRET, { keys: keys.apply((all) => JSON.stringify(all)) });
    const cronJob = addCronJob(this, args, {
      name: BACKUP,
      schedule: config.schedule,
      pod: backupPod(args, this.files),
    });

    const access = pulumi.output([store, serviceAccountAnnotations, this.files.bucket.checksum, secret.checksum]);
    const check = args.check && checkingBucket(name, args, { ...args.check, access, recipients, keys: pki.roots() });
    const declared = allOf(cronJob, account);
    this.ready = check ? this.cluster.operation(this, check, declared) : declared;
  }

  private addLogin(pki: Pki) {
    const { certificate, privateKey } = pki.issue(BACKUP, {
      authority: "etcd",
      commonName: BACKUP,
      usages: ["client"],
    });
    return this.addSecret(`${BACKUP}-client`, {
      "ca.crt": pki.bundle("etcd"),
      "client.crt": certificate,
      "client.key": privateKey,
    });
  }

  /** A cloud's webhook mounts a token of its own, for its own audience. */
  private addServiceAccount({ serviceAccountAnnotations: annotations }: BackupSpec): pulumi.Resource {
    return this.add(k8s.core.v1.ServiceAccount, {
      metadata: { name: BACKUP, namespace: this.namespace, annotations },
      automountServiceAccountToken: false,
    });
  }
}
