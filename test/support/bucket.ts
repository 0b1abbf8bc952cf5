import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createAuthority, issueCertificate } from "../../components/pki/certificates";
import { freePort, tool } from "./api-server";
import { eventually, run, seed, succeeds } from "./stack";

/** A real S3 server with TLS and one bucket, on loopback or on the sandbox's seed node. */
export async function startBucket(address) {
  const [minio, rclone] = [await tool("minio"), await tool("rclone")];
  const folder = mkdtempSync(join(tmpdir(), "seedbed-s3-"));
  const authority = await createAuthority("bucket");
  const server = await issueCertificate(authority, { commonName: "s3", hosts: [address], usages: ["server"] }, 86_400);
  for (const [name, content] of [
    ["public.crt", server.certificate],
    ["private.key", server.privateKey],
    ["ca.pem", authority.certificate],
  ]) {
    writeFileSync(join(folder, name), content, { mode: 0o600 });
  }
  const credentials = { s3AccessKeyID: "seedbed", s3SecretAccessKey: `${randomBytes(12).toString("hex")}$(x)'` };
  const host = `${address}:${await freePort()}`;
  const child = spawn(minio, ["server", join(folder, "data"), "--address", host, "--certs-dir", folder], {
    stdio: "ignore",
    env: {
      HOME: folder,
      MINIO_ROOT_USER: credentials.s3AccessKeyID,
      MINIO_ROOT_PASSWORD: credentials.s3SecretAccessKey,
      MINIO_BROWSER: "off",
      MINIO_UPDATE: "off",
    },
  });
  const env = {
    RCLONE_CONFIG: "/dev/null",
    RCLONE_CA_CERT: join(folder, "ca.pem"),
    RCLONE_S3_PROVIDER: "Minio",
    RCLONE_S3_ENDPOINT: `https://${host}`,
    RCLONE_S3_ACCESS_KEY_ID: credentials.s3AccessKeyID,
    RCLONE_S3_SECRET_ACCESS_KEY: credentials.s3SecretAccessKey,
  };
  const client = async (args, input?) => (await succeeds(run(rclone, args, { env, input }))).stdout;
  await eventually(() => client(["mkdir", ":s3:etcd"]));
  return {
    credentials,
    env,
    s3: { endpoint: `https://${host}`, bucket: "etcd", caBundle: authority.certificate },
    list: async (path) => (await client(["lsf", `:s3:etcd/${path}`])).split("\n").filter(Boolean).sort(),
    read: (path) => client(["cat", `:s3:etcd/${path}`]),
    write: (path, content) => client(["rcat", `:s3:etcd/${path}`], content),
    async stop() {
      if (child.kill("SIGKILL")) await once(child, "exit");
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** Runs one of a shoot's CronJobs now, as the docs say to, and returns its log. */
export async function runCronJob(namespace, cronJob) {
  const name = `${cronJob}-${randomBytes(3).toString("hex")}`;
  await seed.text("-n", namespace, "create", "job", name, `--from=cronjob/${cronJob}`);
  const status = await eventually(async () => {
    const { status } = await seed.get("-n", namespace, "job", name);
    return Boolean(status.succeeded || status.failed) && status;
  }, 120);
  const { output } = await seed.attempt([
    "-n",
    namespace,
    "logs",
    `job/${name}`,
    "--all-containers",
    "--ignore-errors",
  ]);
  if (!status.succeeded) throw new Error(`${name} failed:\n${output}`);
  return output;
}

/** Takes a snapshot, and returns its name. */
export async function backUp(namespace) {
  return /^saved (\S+)$/m.exec(await runCronJob(namespace, "etcd-backup"))[1];
}
