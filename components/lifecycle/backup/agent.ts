import { createRequire } from "node:module";
import { dirname } from "node:path";
import { CREDENTIAL_VARIABLES, PLACES, type Settings } from "../../../agent/settings";
import { folderOf, isGoogle, regionOf } from "../../kubernetes/s3";
import { type BackupSpec, hasIdentity } from "../../spec/backup";

const programs = new Map<string, string>();

/** `agent/` as one file. It travels in a ConfigMap and runs on Node's own image, so Seedbed needs no image of its own. */
export function agentProgram(main: "main" | "copy/main" = "main"): string {
  const known = programs.get(main);
  if (known) return known;
  const entry = require.resolve(`#agent/${main}.ts`);
  // Loaded late, as only shoots with backups need it.
  const { buildSync } = createRequire(entry)("esbuild") as typeof import("esbuild");
  const { outputFiles } = buildSync({
    entryPoints: [entry],
    absWorkingDir: dirname(entry),
    tsconfigRaw: {},
    bundle: true,
    platform: "node",
    target: "node20",
    write: false,
    // The state holds it three times.
    minify: true,
  });
  const program = outputFiles[0]?.text ?? "";
  programs.set(main, program);
  return program;
}

type Store = Pick<Settings, "folder" | "rclone">;

/** `credentials` are the shoot's. Without the bucket's among them, the pod's own identity is used if it has one. */
export function storeOf(config: BackupSpec, namespace: string, credentials: object): Store {
  const { s3 } = config;
  const usesIdentity = hasIdentity(config) && !Object.keys(CREDENTIAL_VARIABLES).some((key) => key in credentials);
  const path = `${s3.bucket}/${folderOf(s3, namespace)}`;
  const common = {
    RCLONE_CONFIG: "/dev/null",
    RCLONE_CONTIMEOUT: "15s",
    RCLONE_TIMEOUT: "60s",
    RCLONE_RETRIES: "2",
    RCLONE_LOW_LEVEL_RETRIES: "3",
    // With SSE-KMS an ETag is no MD5 sum. The store still checks each upload's Content-MD5, and a restore its own sums.
    RCLONE_IGNORE_CHECKSUM: "true",
    RCLONE_CA_CERT: s3.caBundle && `${PLACES.bucket}/ca.crt`,
  };
  // rclone would create a missing bucket unless told not to look, which hides a misspelt name and needs a wider permission.
  if (usesIdentity && isGoogle(s3)) {
    // Google's S3 interface takes static keys only.
    const own = {
      RCLONE_GCS_ENV_AUTH: "true",
      RCLONE_GCS_BUCKET_POLICY_ONLY: "true",
      RCLONE_GCS_NO_CHECK_BUCKET: "true",
    };
    return { folder: `:gcs:${path}`, rclone: { ...common, ...own } };
  }
  const own = {
    RCLONE_S3_PROVIDER: isGoogle(s3) ? "GCS" : "Other",
    RCLONE_S3_ENDPOINT: s3.endpoint,
    RCLONE_S3_REGION: regionOf(s3),
    RCLONE_S3_FORCE_PATH_STYLE: String(s3.pathStyle),
    RCLONE_S3_NO_CHECK_BUCKET: "true",
    RCLONE_S3_ENV_AUTH: usesIdentity ? "true" : undefined,
  };
  return { folder: `:s3:${path}`, rclone: { ...common, ...own } };
}
