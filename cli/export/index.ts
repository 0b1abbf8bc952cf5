import { chmodSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { hostOf } from "../../components/kubernetes/addresses";
import { ControlPlaneSwitch } from "../../components/lifecycle/backup/pause";
import type { KeyPair } from "../../components/pki/certificates";
import { ROTATED } from "../../components/pki/rotation";
import type { Recorded } from "../../components/records/format";
import { recordedIn } from "../../components/records/state";
import { KubeApi } from "../../components/runtime/api";
import { mirrorsOf, type SeedSpec } from "../../components/spec/seed";
import { routedHosts } from "../../components/spec/shared-endpoint";
import type { ShootSpec } from "../../components/spec/shoot";
import { asItRuns } from "../../components/spec/upgrade";
import { minorOf } from "../../components/kubernetes/versions";
import { type Command, EXIT, InputError, type Invocation, printJSON } from "../command";
import { configuredShoot, folderFromHere } from "../configured";
import { clusterIn } from "../connection";
import { adminOf, readShoots, readState, settingsOf, shootNamed } from "../deployed";
import { identitiesIn, openCopy } from "../key-copy";
import { CONFIG_FILE_OPTION, projectFolder, STACK_OPTIONS } from "../pulumi";
import { shootsIn } from "../state";
import { saveFromBucket, saveFromEtcd } from "./data";
import { type Exported, filesOf, leftBehind } from "./files";
import { stepsOf } from "./steps";

interface Saved extends Exported {
  /** What the data is, in a sentence or two. */
  readonly state: string;
  readonly hasLog: boolean;
  readonly warnings: readonly string[];
}

/** `spec` may be newer than what last ran. */
function described({ intent, keys }: Pick<Recorded, "intent" | "keys">, spec: ShootSpec, seed: SeedSpec) {
  const rotating = ROTATED.find((key) => intent.rotation[key].phase !== "complete");
  if (rotating)
    throw new InputError(`rotation.${rotating}: is under way, and kubeadm takes one key of each kind; finish it first`);
  if (minorOf(intent.version) < 31)
    throw new InputError("version: the export is written for kubeadm 1.31 or later; upgrade the shoot first");
  const { generation } = intent.rotation.encryptionKey;
  return {
    spec: asItRuns({ ...spec, version: intent.binaries ?? intent.version, rotation: intent.rotation }, intent.version),
    mirrors: mirrorsOf(seed),
    keys,
    encryptionKeys: [{ name: `key${generation}`, secret: keys[`encryption-key/${generation}`] as string }],
  };
}

async function fromSeed(name: string, folder: string, { values, switches }: Invocation): Promise<Saved> {
  const state = await readState(values.stack);
  const shoot = shootNamed(shootsIn(state, projectFolder()), name);
  const [settings, recorded] = [settingsOf(shoot), recordedIn(state.deployment?.resources ?? [], name)];
  if (!settings || !recorded || !shoot.seed)
    throw new Error(`no run has recorded the settings of shoot ${name} yet; run \`pulumi up\``);
  const exported = described(recorded, settings.spec, settings.seed);
  if (switches.has("stop") && settings.spec.deletionProtection)
    throw new InputError(
      "--stop: no `pulumi up` may follow the move, so the stack could not be destroyed; first deploy deletionProtection: false",
    );
  const { hostname, port } = new URL(clusterIn(adminOf(shoot).kubeconfig).server);
  const seed = await KubeApi.connect(shoot.seed);
  const { etcd } = recorded.keys[`authorities/${shoot.intent.rotation.authorities.generation}`] as { etcd: KeyPair };
  const controlPlane = new ControlPlaneSwitch(seed, shoot.namespace);
  // First on trial, so that nothing stops for an export that cannot be made.
  await saveFromEtcd(seed, shoot.namespace, etcd, folder);
  if (switches.has("stop")) {
    await controlPlane
      .stopForExport()
      .then(() => saveFromEtcd(seed, shoot.namespace, etcd, folder))
      .catch((error: unknown) => controlPlane.undoExport().then(() => Promise.reject(error)));
  }
  const sentence = switches.has("stop")
    ? "The shoot's API is stopped, so the snapshot has every write."
    : "The shoot still runs, so the snapshot lacks its later writes. For the move itself, export with --stop.";
  const endpoint = { host: hostOf({ hostname }), port: Number(port || 443) };
  return { ...exported, endpoint, state: sentence, hasLog: false, warnings: [] };
}

async function fromBucket(name: string, folder: string, { values, switches }: Invocation): Promise<Saved> {
  if (switches.has("stop"))
    throw new InputError("--stop: has no effect with --identity, which asks no seed; remove one of them");
  const identities = identitiesIn(values.identity);
  const shoot = await configuredShoot(name, values);
  const { spec, seed, namespace } = shoot;
  const host =
    spec.endpoint.host ??
    spec.endpoint.address ??
    (spec.endpoint.shared ? routedHosts(spec.endpoint, namespace, seed.router)[0] : undefined);
  if (!host)
    throw new InputError(
      `shoots.${name}.endpoint.host: is not set, and the bucket does not know it; set it to the address that the nodes dial`,
    );
  const port = (spec.endpoint.shared ? seed.router?.port : spec.endpoint.nodePort) ?? spec.endpoint.port;
  const exported = described((await openCopy(shoot, values, identities)).copy, spec, seed);
  const bucket = folderFromHere(shoot, "export from the seed, without --identity");
  const { time, ...saved } = await saveFromBucket(bucket, exported.encryptionKeys, folder);
  return {
    ...exported,
    ...saved,
    endpoint: { host, port },
    state: `The data is from the bucket, as it was at ${time}.`,
  };
}

async function undo(name: string, { values }: Invocation): Promise<number> {
  const shoot = shootNamed(await readShoots(values.stack), name);
  if (!shoot.seed) throw new Error(`no run has recorded the seed of shoot ${name} yet; run \`pulumi up\``);
  await new ControlPlaneSwitch(await KubeApi.connect(shoot.seed), shoot.namespace).undoExport();
  process.stdout.write(`The API of ${name} runs on the seed again.\n`);
  return EXIT.ok;
}

export const command: Command = {
  arguments: ["SHOOT"],
  description:
    "Writes what kubeadm needs to run the shoot without Seedbed: the PKI, a ClusterConfiguration, the encryption config, a\n" +
    "snapshot, and a README with the steps. Only you can read them. The shoot's nodes keep running through the move.",
  example: "seedbed export web --to ./web-export --stop",
  options: {
    to: { value: "FOLDER", description: "Required: a folder that is new or empty" },
    stop: { description: "Stop the shoot's API first, so that no write is lost. Runs are refused from then on" },
    undo: { description: "Export nothing, and start the API that --stop has stopped" },
    identity: {
      value: "FILE",
      description: "Take keys and data from the bucket, with this private age key. It needs no seed and no state",
    },
    ...STACK_OPTIONS,
    ...CONFIG_FILE_OPTION,
    json: { description: 'Print {"folder", "files", "notes"} instead of text' },
  },
  async run(invocation) {
    const [[name = ""], folder] = [invocation.args, invocation.values.to];
    if (invocation.switches.has("undo")) return undo(name, invocation);
    if (!folder) throw new InputError("--to: is missing; name a folder that is new or empty");
    if (existsSync(folder) && readdirSync(folder).length > 0)
      throw new InputError(`--to: ${folder} is not empty; name a new folder`);
    process.umask(0o077);
    mkdirSync(folder, { recursive: true });
    chmodSync(folder, 0o700);
    const saved = await (invocation.values.identity ? fromBucket : fromSeed)(name, folder, invocation).catch(
      (error: unknown) => {
        for (const entry of readdirSync(folder)) rmSync(join(folder, entry), { recursive: true });
        throw error;
      },
    );
    for (const [file, content] of Object.entries({
      ...filesOf(saved),
      // It may lie in the project's repository.
      ".gitignore": "*\n",
      "README.md": stepsOf(name, saved, saved.state, saved.hasLog),
    })) {
      mkdirSync(dirname(join(folder, file)), { recursive: true });
      writeFileSync(join(folder, file), content);
    }
    const notes = [saved.state, ...saved.warnings, ...leftBehind(saved.spec).map((text) => `Left behind: ${text}`)];
    if (invocation.switches.has("json"))
      printJSON({ folder, files: readdirSync(folder, { recursive: true }).sort(), notes });
    else
      process.stdout.write(
        `${[`Exported ${name}. ${join(folder, "README.md")} has the steps.`, ...notes].join("\n")}\n`,
      );
    return EXIT.ok;
  },
};
