/** A shoot as its stack's config describes it, for the commands that must work when the state or the seed has lost it. */
import { Client } from "minio";
import { existsSync } from "node:fs";
import { Agent } from "node:https";
import { join, posix, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import pLimit from "p-limit";
import { hostOf } from "../components/kubernetes/addresses";
import type { StoredObject } from "../agent/layout";
import { reasonOf } from "../agent/programs";
import { validateStack } from "../components/config";
import { folderOf, regionOf } from "../components/kubernetes/s3";
import { BACKUP_CREDENTIALS } from "../components/spec/backup";
import type { SeedSpec } from "../components/spec/seed";
import type { ShootSpec } from "../components/spec/shoot";
import { stackConfigOf } from "../components/spec/stack-config";
import { namespaceOf } from "../components/spec/stack-rules";
import { mapValues } from "../components/spec/values";
import { didYouMean } from "../components/spec/wording";
import { InputError, type Invocation } from "./command";
import { projectFolder, pulumi, selectedStack } from "./pulumi";

export interface ConfiguredShoot {
  readonly name: string;
  /** Without its organization and project. */
  readonly stack: string;
  readonly namespace: string;
  readonly spec: ShootSpec;
  readonly seed: SeedSpec;
  readonly credentials: Readonly<Record<string, unknown>>;
}

export function configFileFlags({ "config-file": file }: Invocation["values"]): string[] {
  if (file && !existsSync(file)) throw new InputError(`--config-file: ${file} does not exist; give a stack file`);
  return file ? [`--config-file=${resolve(file)}`] : [];
}

export async function configuredShoot(name: string, values: Invocation["values"]): Promise<ConfiguredShoot> {
  const [all, fullName] = await Promise.all([
    pulumi(values.stack, ["config", "--json", "--show-secrets", ...configFileFlags(values)]),
    values.stack ?? selectedStack(),
  ]);
  const stack = fullName.replace(/.*\//, "");
  const texts = mapValues(JSON.parse(all) as Record<string, unknown>, (entry) => (entry as { value: string }).value);
  const where = { project: projectFolder(), stackFile: values["config-file"], kubeconfigFolder: projectFolder() };
  const { shoots, seed, credentials } = validateStack(stackConfigOf(texts), stack, where).spec;
  const spec = Object.hasOwn(shoots, name) ? shoots[name] : undefined;
  if (!spec) {
    const remedy = didYouMean(name, Object.keys(shoots), "put its settings under seedbed:shoots, as they were");
    throw new InputError(`the stack's config has no shoot "${name}"; ${remedy}`);
  }
  return { name, stack, namespace: namespaceOf(name, spec, stack), spec, seed, credentials: credentials[name] ?? {} };
}

/** The shoot's folder in its bucket, read from this machine. `otherwise` is the remedy where that cannot be done. */
export function folderFromHere({ name, namespace, spec, credentials }: ConfiguredShoot, otherwise: string) {
  const s3 = spec.etcd.backup?.s3;
  if (!s3)
    throw new InputError(`shoots.${name}.etcd.backup: is not set; name the bucket that the shoot was backed up to`);
  const [accessKey, secretKey] = BACKUP_CREDENTIALS.map((key) => credentials[key] as string | undefined);
  if (!accessKey || !secretKey)
    throw new InputError(
      `credentials.${name}: has no keys for the bucket; set ${BACKUP_CREDENTIALS.join(" and ")}, or ${otherwise}`,
    );
  const { hostname, port, protocol } = new URL(s3.endpoint);
  const useSSL = protocol === "https:";
  const client = new Client({
    endPoint: hostOf({ hostname }),
    port: Number(port) || undefined,
    useSSL,
    accessKey,
    secretKey,
    region: regionOf(s3) ?? "us-east-1",
    pathStyle: s3.pathStyle,
    transportAgent: useSSL ? new Agent({ ca: s3.caBundle }) : undefined,
  });
  const path = `${folderOf(s3, namespace)}/`;
  const explain = (error: unknown): never => {
    throw new Error(
      `shoots.${name}.etcd.backup.s3: cannot be read from here: ${reasonOf(error)}; fix that, or ${otherwise}`,
    );
  };
  return {
    path: `${s3.bucket}/${path}`,
    async list(folder = ""): Promise<StoredObject[]> {
      const prefix = folder ? `${path}${folder}/` : path;
      const items = (await client.listObjectsV2(s3.bucket, prefix).toArray().catch(explain)) as {
        name?: string;
        size: number;
      }[];
      return items.flatMap(({ name: key, size }) => (key ? [{ name: key.slice(prefix.length), bytes: size }] : []));
    },
    read: (object: string) => client.getObject(s3.bucket, path + object).then(buffer, explain),
    async download(folder: string, names: readonly string[], into: string): Promise<void> {
      await pLimit(8).map(names, (one) =>
        client.fGetObject(s3.bucket, path + posix.join(folder, one), join(into, one)).catch(explain),
      );
    },
  };
}
