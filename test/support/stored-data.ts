/** Opens a stored volume or bucket with plain processes. `objects` are what today's code would put on the seed. */
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { bucketAt } from "../../agent/bucket";
import { KEYS, logFolderOf, snapshotsIn } from "../../agent/layout";
import { restore } from "../../agent/restore";
import { START_SCRIPT } from "../../components/control-plane/etcd/member";
import { startApiServer } from "./api-server";
import { containerOf, flagsOf, one, secretData } from "./render";
import { eventually, run, succeeds } from "./stack";
import { DATA, SECRET } from "./stored-state";

export function unpack(recording, what: "bucket" | "volume", folder) {
  return succeeds(run("tar", ["--no-same-owner", "-xzf", join(DATA, recording, `${what}.tar.gz`), "-C", folder]));
}

/** Starts a member on the stored volume, as its pod would. */
export async function memberOnVolume(processes, recording, objects) {
  const member = await processes.member("etcd-0");
  const mount = containerOf(objects, "etcd").volumeMounts.find(({ name }) => name === "data");
  await unpack(recording, "volume", member.volume);
  member.volume = join(member.volume, mount.subPath ?? "");
  member.start({
    script: START_SCRIPT,
    // One member of three has no quorum.
    flags: [`--data-dir=${relative(mount.mountPath, flagsOf(objects, "etcd")["data-dir"])}`, "--force-new-cluster"],
    env: {
      POD_NAME: member.name,
      FOUNDER: member.name,
      MEMBERS: `${member.name}=${member.peer}`,
      ENDPOINT: member.client,
      NOTICES: processes.folder(),
    },
  });
  return member;
}

/** Restores the snapshot from where the backup job would look for it, and starts a member on the result. */
export async function memberFromBucket(processes, recording, objects) {
  const [member, bucket] = [await processes.member("etcd-0"), processes.folder()];
  const { folder, fingerprints } = JSON.parse(one(objects, "ConfigMap", "etcd-backup").data["settings.json"]);
  await unpack(recording, "bucket", bucket);
  const root = join(bucket, folder.replace(":s3:", ""));
  const { name, history } = snapshotsIn(readdirSync(root).map((file) => ({ name: file, bytes: 1 })))[0];
  // Unlike a bucket, a disk cannot list a folder that does not exist.
  for (const empty of [KEYS, logFolderOf(history)]) mkdirSync(join(root, empty), { recursive: true });
  const restored = await restore(bucketAt(root, { RCLONE_CONFIG: "/dev/null" }), {
    ...{ target: "latest", folder: join(member.volume, "data"), member: { name: member.name, peerURL: member.peer } },
    ...{ fingerprints, keys: JSON.parse(secretData(objects, "etcd-backup-keys").keys) },
  });
  assert.deepEqual([restored.snapshot, restored.decrypted], [name, true]);
  member.start();
  return member;
}

/** The recording's Secret, as an API server with the objects' encryption keys reads it from a member. */
export async function readStoredSecret(member, objects) {
  const path = `/registry/secrets/default/${SECRET.name}`;
  const raw = await eventually(() => member.etcdctl("get", path, "--print-value-only"), 30).catch((error) =>
    assert.fail(`${error.message}\n${member.log}`),
  );
  assert.match(raw, /^k8s:enc:/);
  const keys = join(member.volume, "encryption.yaml");
  writeFileSync(keys, secretData(objects, "kube-apiserver")["encryption.yaml"]);
  const server = await startApiServer({
    flags: [`--etcd-servers-overrides=/secrets#${member.client}`, `--encryption-provider-config=${keys}`],
  });
  try {
    const { stdout } = await succeeds(server.attempt(["get", "secret", SECRET.name, "-n", "default", "-o", "json"]));
    return atob(JSON.parse(stdout).data[SECRET.key]);
  } finally {
    await server.stop();
  }
}
