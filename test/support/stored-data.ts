/** Opens a stored volume or bucket with plain processes. `objects` are what today's code would put on the seed. */
import assert from "node:assert/strict";
import { readdirSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { JOIN_SCRIPT } from "../../components/control-plane/etcd/member";
import { DOWNLOAD_SCRIPT, SWAP_SCRIPT, UNPACK_SCRIPT } from "../../components/lifecycle/backup/pods";
import { startApiServer } from "./api-server";
import { containerOf, flagsOf, secretData } from "./render";
import { eventually, run, succeeds } from "./stack";
import { DATA, SECRET } from "./stored-state";

function unpack(recording, what: "bucket" | "volume", folder) {
  return succeeds(run("tar", ["--no-same-owner", "-xzf", join(DATA, recording, `${what}.tar.gz`), "-C", folder]));
}

/** Starts a member on the stored volume, as its pod would. */
export async function memberOnVolume(processes, recording, objects) {
  const member = await processes.member("etcd-0");
  const mount = containerOf(objects, "etcd").volumeMounts.find(({ name }) => name === "data");
  await unpack(recording, "volume", member.volume);
  member.volume = join(member.volume, mount.subPath ?? "");
  member.start({
    script: JOIN_SCRIPT,
    // One member of three has no quorum.
    flags: [`--data-dir=${relative(mount.mountPath, flagsOf(objects, "etcd")["data-dir"])}`, "--force-new-cluster"],
    env: {
      POD_NAME: member.name,
      FOUNDER: member.name,
      MEMBERS: `${member.name}=${member.peer}`,
      ENDPOINT: member.client,
    },
  });
  return member;
}

/** Restores the snapshot from where the backup job would look for it, and starts a member on the result. */
export async function memberFromBucket(processes, recording, objects) {
  const [member, bucket, work] = [await processes.member("etcd-0"), processes.folder(), processes.folder()];
  const setting = (container, variable) =>
    containerOf(objects, "etcd-backup", container).env.find(({ name }) => name === variable).value;
  const script = (text, cwd, env) => succeeds(processes.script(text, cwd, { ID: "stored", ...env }));
  await unpack(recording, "bucket", bucket);
  const folder = join(bucket, setting("etcd-backup", "FOLDER").replace(":s3:", ""));
  const snapshot = readdirSync(folder).find((file) => file.endsWith(".db"));
  await script(DOWNLOAD_SCRIPT, work, {
    RCLONE_CONFIG: "/dev/null",
    FOLDER: folder,
    SNAPSHOT: snapshot.replace(".db", ""),
    FINGERPRINTS: setting("snapshot", "FINGERPRINTS"),
  });
  await script(UNPACK_SCRIPT, member.volume, {
    SNAPSHOT_FILE: join(work, "snapshot.db"),
    MEMBER: member.name,
    PEER_URL: member.peer,
  });
  await script(SWAP_SCRIPT, member.volume, { RESTORED_HERE: "true" });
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
