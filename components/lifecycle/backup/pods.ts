import type { Output } from "@pulumi/pulumi";
import {
  BACKUP,
  claimOf,
  ETCD_VOLUME,
  etcdScript,
  lendShell,
  peerURL,
  shellCommand,
  variables,
} from "../../kubernetes/etcd";
import { type Hosting, proxyVariables } from "../../kubernetes/hosting";
import { imageFor } from "../../kubernetes/images";
import type { Container, Content, ControlPlanePod, Mount } from "../../kubernetes/pod";
import { readScript } from "../../kubernetes/script";
import { BACKUP_CREDENTIALS, type BackupSpec, type RestoreSpec } from "../../spec/etcd";

export const SAVE_SCRIPT = readScript("lifecycle/backup/save.sh");
export const UPLOAD_SCRIPT = readScript("lifecycle/backup/upload.sh");
export const DOWNLOAD_SCRIPT = readScript("lifecycle/backup/download.sh");
export const UNPACK_SCRIPT = readScript("lifecycle/backup/unpack.sh");
export const SWAP_SCRIPT = readScript("lifecycle/backup/swap.sh");

/** The member that is given the snapshot. The others then join it. */
const RESTORED_MEMBER = "etcd-0";

const WORK = "/work";
const BUCKET_FILES = "/etc/bucket";
const WORK_MOUNT = { [WORK]: { scratch: "work" } };
const TO_BUCKET = ["to-dns", "to-public-networks", "to-private-networks"] as const;
const RESTORE = { selector: { app: "etcd-restore" }, priority: "gardener-system-500" } as const;

/** What a pod needs to use a shoot's snapshots. */
export interface Store {
  readonly config: BackupSpec;
  /** The credentials, and `ca.crt` if the endpoint has an authority of its own. */
  readonly secret: Content;
  /** `<name>:<fingerprint>` for each encryption key, the one that encrypts first. */
  readonly fingerprints: Output<string>;
}

export function backupPod(
  hosting: Hosting,
  store: Store,
  client: Content,
  pinned: string | undefined,
): ControlPlanePod {
  const save = etcdScript(hosting, {
    name: "snapshot",
    script: SAVE_SCRIPT,
    values: {},
    login: { secret: client, pair: "client" },
    workingDir: WORK,
    mounts: WORK_MOUNT,
  });
  return {
    selector: { app: BACKUP },
    priority: "gardener-system-400",
    network: [...TO_BUCKET, "to-etcd"],
    initContainers: [
      lendShell(hosting),
      { ...save, env: [...save.env, { name: "FINGERPRINTS", value: store.fingerprints }] },
    ],
    containers: [
      bucketScript(
        hosting,
        store,
        BACKUP,
        UPLOAD_SCRIPT,
        variables({ KEEP: store.config.keep, PINNED: pinned ?? "none" }),
      ),
    ],
  };
}

/** Downloads, checks and unpacks a snapshot: onto the member's volume, or for a rehearsal into a folder that is thrown away. */
export function unpackPod(
  hosting: Hosting,
  store: Store,
  { id, snapshot }: RestoreSpec,
  onto: "volume" | "scratch",
): ControlPlanePod {
  const wanted = [...variables({ SNAPSHOT: snapshot }), { name: "FINGERPRINTS", value: store.fingerprints }];
  return {
    ...RESTORE,
    network: TO_BUCKET,
    initContainers: [lendShell(hosting), bucketScript(hosting, store, "download", DOWNLOAD_SCRIPT, wanted)],
    containers: [
      etcdScript(hosting, {
        name: "unpack",
        script: UNPACK_SCRIPT,
        values: {
          ID: id,
          SNAPSHOT_FILE: `${WORK}/snapshot.db`,
          MEMBER: RESTORED_MEMBER,
          PEER_URL: peerURL(RESTORED_MEMBER, hosting.namespace),
        },
        workingDir: ETCD_VOLUME,
        mounts: { ...WORK_MOUNT, [ETCD_VOLUME]: onto === "volume" ? volumeOf(RESTORED_MEMBER) : { scratch: "data" } },
      }),
    ],
  };
}

/** Needs no bucket, so that a restore can be finished after its config is gone. */
export function swapPod(hosting: Hosting, id: string, member: string): ControlPlanePod {
  return {
    ...RESTORE,
    network: [],
    containers: [
      {
        name: "swap",
        image: imageFor("busybox", hosting),
        command: shellCommand(SWAP_SCRIPT),
        env: variables({ ID: id, RESTORED_HERE: String(member === RESTORED_MEMBER) }),
        workingDir: ETCD_VOLUME,
        resources: { requests: { cpu: "10m", memory: "16Mi" } },
        mounts: { [ETCD_VOLUME]: volumeOf(member) },
      },
    ],
  };
}

function volumeOf(member: string): Mount {
  return { volume: { name: "data", persistentVolumeClaim: { claimName: claimOf(member) } } };
}

function bucketScript(
  hosting: Hosting,
  { config: { s3 }, secret }: Store,
  name: string,
  script: string,
  env: { name: string; value: string | Output<string> }[],
): Container {
  const [accessKeyID, secretAccessKey] = BACKUP_CREDENTIALS.map((key) => ({
    secretKeyRef: { name: secret.name, key, optional: true },
  }));
  return {
    name,
    image: imageFor("rclone", hosting),
    command: shellCommand(script),
    env: [
      ...env,
      ...variables({
        FOLDER: `:s3:${[s3.bucket, s3.prefix, hosting.namespace].filter(Boolean).join("/")}`,
        HOME: WORK,
        TMPDIR: WORK,
        RCLONE_CONFIG: "/dev/null",
        RCLONE_CONTIMEOUT: "15s",
        RCLONE_RETRIES: 2,
        RCLONE_LOW_LEVEL_RETRIES: 3,
        RCLONE_CA_CERT: s3.caBundle && `${BUCKET_FILES}/ca.crt`,
        RCLONE_S3_PROVIDER: "Other",
        RCLONE_S3_ENDPOINT: s3.endpoint,
        RCLONE_S3_REGION: s3.region,
        RCLONE_S3_FORCE_PATH_STYLE: String(s3.pathStyle),
        // rclone would otherwise create the bucket, which hides a misspelt name and needs a wider permission.
        RCLONE_S3_NO_CHECK_BUCKET: "true",
      }),
      { name: "RCLONE_S3_ACCESS_KEY_ID", valueFrom: accessKeyID },
      { name: "RCLONE_S3_SECRET_ACCESS_KEY", valueFrom: secretAccessKey },
      ...proxyVariables(hosting.proxy, [".svc"]),
    ],
    workingDir: WORK,
    resources: { requests: { cpu: "20m", memory: "64Mi" } },
    mounts: { ...WORK_MOUNT, [BUCKET_FILES]: { secret } },
  };
}
