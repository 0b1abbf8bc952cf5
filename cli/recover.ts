import { projectFile } from "../components/config/project";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import type { V1Namespace, V1Secret } from "@kubernetes/client-node";
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { isKeyCopy, KEYS, nameAt } from "../agent/layout";
import { LATEST } from "../agent/settings";
import { FOUNDED } from "../components/control-plane/etcd/loss";
import { revisionOnSeed } from "../components/guards/stale-state";
import { API_SERVER, PROGRESS } from "../components/kubernetes/names";
import { type KeyCopy, openKeyCopy } from "../components/lifecycle/backup/key-copy";
import { KubeApi } from "../components/runtime/api";
import { type Command, EXIT, InputError, type Invocation, printJSON } from "./command";
import { configFileFlags, type ConfiguredShoot, configuredShoot, folderFromHere } from "./configured";
import { connectionFrom } from "./connection";
import { CONFIG_FILE_OPTION, projectFolder, pulumi, STACK_OPTIONS } from "./pulumi";
import { holdsKeysOf, withRecovered } from "./recovered-state";
import type { State } from "./state";

function readOption(option: string, path: string): string {
  try {
    return legacyHookDecode(readFileSync(path), "utf-8");
  } catch (error) {
    // The value is not shown: it may be the key itself.
    throw new InputError(
      `--${option}: cannot be read (${(error as NodeJS.ErrnoException).code}); give the path of a file`,
    );
  }
}

function identitiesIn(path: string | undefined): string[] {
  if (!path)
    throw new InputError("--identity: is missing; give the file with the private half of one of the `recipients`");
  const identities = readOption("identity", path).match(/^[ \t]*AGE-SECRET-KEY-[\w-]+/gm);
  if (!identities)
    throw new InputError(
      "--identity: has no line that begins with AGE-SECRET-KEY-; give a file as `age-keygen` writes it, not an encrypted one",
    );
  return identities.map((line) => line.trim());
}

async function findCopy(shoot: ConfiguredShoot, file: string | undefined): Promise<{ source: string; sealed: string }> {
  if (file) return { source: file, sealed: readOption("keys", file) };
  const folder = folderFromHere(shoot, `download the newest ${KEYS}/*.age yourself and give it with --keys`);
  const copies = (await folder.list(KEYS)).filter(isKeyCopy).map(({ name }) => name);
  const newest = copies.sort().at(-1);
  if (newest) return { source: `${folder.path}${KEYS}/${newest}`, sealed: await folder.read(`${KEYS}/${newest}`) };
  throw new InputError(
    `shoots.${shoot.name}.etcd.backup: ${folder.path} has no copy of the keys. Only a shoot with \`recipients\` stores one. ` +
      `If the lost stack had another name than ${shoot.stack}, set shoots.${shoot.name}.namespace to the old namespace`,
  );
}

async function openCopy(shoot: ConfiguredShoot, values: Invocation["values"], identities: string[]) {
  const { source, sealed } = await findCopy(shoot, values.keys);
  const copy = await openKeyCopy(sealed, identities).catch(() => {
    // The library's reason may quote a mistyped key.
    throw new InputError(
      `--identity: does not open ${source}; give the private half of a recipient that the shoot had`,
    );
  });
  if (copy.intent.namespace === shoot.namespace) return { source, copy };
  throw new InputError(
    `shoots.${shoot.name}.namespace: is ${shoot.namespace}, but ${source} belongs to ${copy.intent.namespace}; set it to that`,
  );
}

async function askSeed({ seed: spec, namespace }: ConfiguredShoot, copy: KeyCopy) {
  if (!spec.kubeconfig && !spec.context)
    throw new InputError("seed.kubeconfig: not set, and the ambient cluster is never assumed; set it or seed.context");
  const seed = await KubeApi.connect(connectionFrom(projectFolder(), spec));
  const home = `/api/v1/namespaces/${namespace}`;
  const [system, revision, secret, ...signsOfData] = await Promise.all([
    seed.send<V1Namespace>("GET", "/api/v1/namespaces/kube-system"),
    revisionOnSeed(seed, namespace),
    seed.get<V1Secret>(`${home}/secrets/${API_SERVER}`),
    ...[FOUNDED, PROGRESS].map((name) => seed.get(`${home}/configmaps/${name}`)),
  ]);
  const encryption = Buffer.from(secret?.data?.["encryption.yaml"] ?? "", "base64").toString();
  const isKnown = Object.entries(copy.keys).some(
    ([name, key]) => name.startsWith("encryption-key/") && encryption.includes(String(key)),
  );
  if (encryption && !isKnown)
    throw new InputError(
      `--keys: the shoot in ${namespace} runs with other keys than this copy has; give the copy that is its own, or first destroy that shoot`,
    );
  return { identity: system.metadata?.uid ?? "", revision, isRunning: signsOfData.some(Boolean) };
}

/** Returns what the next run will restore. A block that was already there when the copy was made has had its turn. */
async function askForRestore(
  { name, spec }: ConfiguredShoot,
  copy: KeyCopy,
  values: Invocation["values"],
): Promise<string> {
  const { restore } = spec.etcd;
  if (restore && restore.id !== copy.restoreID) return restore.snapshot ?? restore.at ?? "";
  const config = (...words: string[]) =>
    pulumi(values.stack, ["config", ...words, "--path", ...configFileFlags(values)]);
  const path = `seedbed:shoots["${name}"].etcd.restore`;
  if (restore) await config("rm", path);
  await config(
    "set-all",
    `--plaintext=${path}.snapshot=${LATEST}`,
    `--plaintext=${path}.id=recovery-${nameAt(Date.now()).toLowerCase()}`,
  );
  return LATEST;
}

export const command: Command = {
  arguments: ["SHOOT"],
  description:
    "Puts a shoot's keys from its bucket into a stack that has lost them, and writes to no cluster. `pulumi up` then takes\n" +
    "over the running shoot. If the seed has lost it too, this sets etcd.restore, and `pulumi up` brings it back from the bucket.",
  example: "seedbed recover web --identity age.key --stack prod",
  options: {
    identity: { value: "FILE", description: "The private age key of one of etcd.backup.recipients" },
    keys: {
      value: "FILE",
      description: "A copy of the keys that you have downloaded. Default: the newest in the bucket",
    },
    ...STACK_OPTIONS,
    ...CONFIG_FILE_OPTION,
    json: { description: 'Print {"shoot", "source", "running", "restore"} instead of text' },
  },
  async run({ args: [name = ""], values, switches }) {
    const identities = identitiesIn(values.identity);
    const shoot = await configuredShoot(name, values);
    const state = JSON.parse(await pulumi(values.stack, ["stack", "export"])) as State;
    const { resources = [], secrets_providers: secrets } = state.deployment ?? {};
    if (holdsKeysOf(resources, name))
      throw new InputError(
        `the stack already has keys of shoot ${name}, which this would overwrite; recover into a new stack`,
      );
    if (!secrets)
      throw new Error(
        "the stack's state names no secrets provider, so the keys could not be encrypted; make the stack with `pulumi stack init`",
      );
    const { source, copy } = await openCopy(shoot, values, identities);
    const { identity, revision, isRunning } = await askSeed(shoot, copy);
    const restore = isRunning ? null : await askForRestore(shoot, copy, values);

    // The old seed's machine controllers may still run, so such a move must be confirmed like any other.
    const seed = !isRunning && shoot.spec.cloud.provider !== "none" ? copy.seed : identity;
    const { name: project } = parse(readFileSync(projectFile() ?? "", "utf8")) as { name: string };
    const recovered = withRecovered(resources, {
      ...copy,
      project,
      stack: shoot.stack,
      shoot: name,
      seed,
      revision,
      isRunning,
    });
    const changed = { ...state, deployment: { ...state.deployment, resources: recovered } };
    await pulumi(values.stack, ["stack", "import"], JSON.stringify(changed));

    const next = restore
      ? `The seed does not have its data, so shoots.${name}.etcd.restore asks for ${restore}. Run \`pulumi up\` to bring it back.`
      : "It runs on the seed. Run `pulumi up` to take it over; its pods restart with new certificates.";
    if (switches.has("json")) printJSON({ shoot: name, source, running: isRunning, restore });
    else process.stdout.write(`The stack has the keys of ${name} again, from ${source}.\n${next}\n`);
    return EXIT.ok;
  },
};
