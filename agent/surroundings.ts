/** What a pod gives the agent. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type Bucket, bucketAt } from "./bucket";
import type { EncryptionKey } from "./keys";
import { CREDENTIAL_VARIABLES, PLACES, type Settings } from "./settings";

export const variable = (name: string) => process.env[name] ?? "";
export const keys = () => JSON.parse(variable("ENCRYPTION_KEYS")) as EncryptionKey[];

export function open(): Settings & { bucket: Bucket } {
  const settings = JSON.parse(readFileSync(join(PLACES.settings, "settings.json"), "utf8")) as Settings;
  const credentials = Object.entries(CREDENTIAL_VARIABLES).map(
    ([file, name]) => [name, readFileSync(join(PLACES.bucket, file), "utf8")] as const,
  );
  // A run that changes the minor says which one the data still has.
  return {
    ...settings,
    minor: Number(variable("MINOR")) || settings.minor,
    bucket: bucketAt(settings.folder, { ...settings.rclone, ...Object.fromEntries(credentials) }),
  };
}
