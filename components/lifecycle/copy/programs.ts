/** A control plane's programs with their flags and files, as a rehearsal runs them. None gets a key of the shoot. */
import type { V1Deployment } from "@kubernetes/client-node";
import * as pulumi from "@pulumi/pulumi";
import { configFiles } from "../../control-plane/api-server/files";
import { apiServerCommand, CONFIG, KEYS } from "../../control-plane/api-server/flags";
import { apiServerSettingsOf } from "../../control-plane/api-server/settings";
import { webhookFiles, WEBHOOKS } from "../../control-plane/api-server/webhooks";
import { kubeControllerManagerCommand, MOUNTS } from "../../control-plane/controller-manager/command";
import { SCHEDULER_KEYS, schedulerCommand } from "../../control-plane/scheduler";
import { ETCD_URL } from "../../kubernetes/etcd";
import type { Hosting } from "../../kubernetes/hosting";
import { imageFor } from "../../kubernetes/images";
import { sized } from "../../kubernetes/sizes";
import type { KeyPair } from "../../pki/certificates";
import type { KubeApi } from "../../runtime/api";
import { valueOf } from "../../runtime/barrier";
import { EXTRA_FILES } from "../../spec/managed-flags";
import { isReference } from "../../spec/references";
import type { ShootSpec } from "../../spec/shoot";
import { mapValues } from "../../spec/values";
import { type ImagedProgram, programIn, programOf } from "./job";

type Files = Readonly<Record<string, string>>;
export type Credentials = Readonly<Record<string, pulumi.Input<string>>>;

const KEY_FOLDERS = [KEYS, SCHEDULER_KEYS, ...Object.values(MOUNTS)];

const below = (folder: string, files: Files = {}): Files =>
  Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]));

/** One pair stands in for every certificate and key that a flag names. */
function withFiles(program: ImagedProgram, pair: KeyPair, files: Files = {}): ImagedProgram {
  const paths = program.args.map((argument) => argument.replace(/^[^=]*=/, ""));
  const keys = paths.filter((path) => KEY_FOLDERS.some((folder) => path.startsWith(`${folder}/`)));
  const standIns = keys.map((path) => [path, path.endsWith(".crt") ? pair.certificate : pair.privateKey] as const);
  return { ...program, files: { ...Object.fromEntries(standIns), ...files } };
}

/** As its Deployment has it. */
export async function todaysServer(seed: KubeApi, deployment: V1Deployment, pair: KeyPair): Promise<ImagedProgram> {
  const { containers = [], volumes = [] } = deployment.spec?.template.spec ?? {};
  const namespace = deployment.metadata?.namespace;
  const mounts = containers[0]?.volumeMounts?.filter(({ mountPath }) => mountPath !== KEYS) ?? [];
  const contents = mounts.map(async ({ name, mountPath }) => {
    const { configMap, secret } = volumes.find((volume) => volume.name === name) ?? {};
    if (configMap) return below(mountPath, (await seed.get("ConfigMap", { namespace, name: configMap.name }))?.data);
    const { data = {} } = (secret && (await seed.get("Secret", { namespace, name: secret.secretName }))) ?? {};
    return below(
      mountPath,
      mapValues(data, (content) => Buffer.from(content, "base64").toString()),
    );
  });
  return withFiles(programIn(deployment), pair, Object.assign({}, ...(await Promise.all(contents))) as Files);
}

/** As a run would deploy them. */
export async function targetPrograms(spec: ShootSpec, hosting: Hosting, credentials: Credentials, pair: KeyPair) {
  const settings = { ...apiServerSettingsOf(spec), etcdURL: ETCD_URL };
  const own = mapValues(spec.kubeAPIServer.files ?? {}, (file) =>
    isReference(file) ? (credentials[file.fromCredentials] ?? "") : file,
  );
  const [webhooks, extra] = (await valueOf(pulumi.output([webhookFiles(settings.config, credentials), own]))) ?? [];
  const files = { ...below(CONFIG, configFiles(settings)), ...below(WEBHOOKS, webhooks), ...below(EXTRA_FILES, extra) };
  const manager = kubeControllerManagerCommand({
    ...spec,
    namespace: hosting.namespace,
    config: sized(spec, "kubeControllerManager"),
  });
  const scheduler = programOf(imageFor("kubeScheduler", hosting), schedulerCommand(sized(spec, "kubeScheduler")));
  return {
    apiServer: withFiles(programOf(imageFor("kubeAPIServer", hosting), apiServerCommand(settings, 443)), pair, files),
    controllerManager: withFiles(programOf(imageFor("kubeControllerManager", hosting), manager), pair),
    scheduler: spec.workerless ? undefined : withFiles(scheduler, pair),
  };
}
