import { nameAt } from "../agent/layout";
import { LATEST } from "../agent/settings";
import { FOUNDED } from "../components/control-plane/etcd/loss";
import { observe } from "../components/guards/observe";
import { unknownKeys } from "../components/guards/stale-state";
import type { KeyCopy } from "../components/lifecycle/backup/key-copy";
import { KubeApi } from "../components/runtime/api";
import type { Connection } from "../components/runtime/kubeconfig";
import { type Command, EXIT, InputError, type Invocation, printJSON } from "./command";
import { configFileFlags, configuredShoot, type ConfiguredShoot } from "./configured";
import { connectionFrom } from "./connection";
import { identitiesIn, openCopy } from "./key-copy";
import { CONFIG_FILE_OPTION, projectFolder, pulumi, selectedStack, STACK_OPTIONS } from "./pulumi";
import { FOR_A_DRILL, holdsKeysOf, objectionToTakeOver, recoveryOf, storeRecovered } from "./recover-checks";
import type { State } from "./state";

async function askSeed(connection: Connection, { intent, keys }: KeyCopy) {
  if (!connection.kubeconfig && !connection.context)
    throw new InputError("seed.kubeconfig: not set, and the ambient cluster is never assumed; set it or seed.context");
  const seed = await KubeApi.connect(connection);
  const [system, observed, founded] = await Promise.all([
    seed.require("Namespace", { name: "kube-system" }),
    observe(seed, intent.namespace),
    seed.get("ConfigMap", { namespace: intent.namespace, name: FOUNDED }),
  ]);
  const isRunning = founded?.data?.founded !== undefined || observed.record.finished !== undefined;
  return { identity: system.metadata?.uid ?? "", observed, isRunning, missing: unknownKeys(observed.keys, keys) };
}

/** A drill. With `backup verify`, which decrypts the data with the keys that the shoot runs with, it covers all that a recovery reads. */
function reportDrill(
  name: string,
  source: string,
  isCompared: boolean,
  missing: readonly string[],
  asJSON: boolean,
): number {
  const verdict = !isCompared
    ? "The seed has no keys of the shoot to compare it with."
    : missing.length > 0
      ? `It lacks keys that the shoot runs with (${missing.join(", ")}); run \`pulumi up\`, and try the newest copy.`
      : `It has the keys that the shoot runs with. \`seedbed backup verify ${name}\` tries the data.`;
  const ok = isCompared && missing.length === 0;
  if (asJSON) printJSON({ shoot: name, source, ok, missing });
  else process.stdout.write(`The identity opens ${source}.\n${verdict}\nNothing was changed.\n`);
  return ok ? EXIT.ok : EXIT.failed;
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
    "Puts a shoot's keys from its bucket into a stack that has lost them, and writes to no cluster. If the seed has lost the\n" +
    "shoot too, this sets etcd.restore, and `pulumi up` brings it back. A shoot that may still run is refused without --take-over.",
  example: "seedbed recover web --identity age.key --stack prod --dry-run",
  options: {
    identity: { value: "FILE", description: "The private age key of one of etcd.backup.recipients" },
    keys: {
      value: "FILE",
      description: "A copy of the keys that you have downloaded. Default: the newest in the bucket",
    },
    kubeconfig: {
      value: "FILE",
      description: "The seed's, for a program of your own, which has no stack file. Needs --keys",
    },
    context: { value: "NAME", description: "Likewise its context" },
    "dry-run": {
      description:
        "A drill: open the copy, compare it with the running shoot's keys, and change nothing. Exit 1 if it lacks one",
    },
    "take-over": {
      value: "NAMESPACE",
      description: "The stack that ran the shoot in this namespace is lost for good, and this one takes its place",
    },
    ...STACK_OPTIONS,
    ...CONFIG_FILE_OPTION,
    json: {
      description:
        'Print {"shoot", "source", "running", "restore"}, or with --dry-run {"shoot", "source", "ok", "missing"}',
    },
  },
  async run({ args: [name = ""], values, switches }) {
    const identities = identitiesIn(values.identity);
    const { kubeconfig, context } = values;
    const shoot = (kubeconfig ?? context) ? undefined : await configuredShoot(name, values);
    const state = switches.has("dry-run") ? undefined : await stateToRecover(name, values.stack);
    const { source, copy } = await openCopy(shoot, values, identities);
    const connection = shoot ? connectionFrom(projectFolder(), shoot.seed) : { kubeconfig, context };
    const { identity, observed, isRunning, missing } = await askSeed(connection, copy);
    if (!state) return reportDrill(name, source, Object.keys(observed.keys).length > 0, missing, switches.has("json"));

    const { namespace } = copy.intent;
    const objection = objectionToTakeOver({
      namespace,
      isOnSeed: observed.uid !== undefined,
      seed: identity,
      lastSeed: copy.seed,
      movedFrom: shoot?.seed.movedFrom,
      takeOver: values["take-over"],
    });
    if (objection) throw new InputError(objection);
    if (missing.length > 0)
      throw new InputError(
        `--keys: the shoot in ${namespace} runs with keys that ${source} lacks (${missing.join(", ")}); give the newest copy that is its own`,
      );
    const restore = isRunning || !shoot ? null : await askForRestore(shoot, copy, values);

    // The old seed's machine controllers may still run, so such a move must be confirmed like any other.
    const seed = isRunning || shoot?.spec.cloud.provider === "none" ? identity : copy.seed;
    await storeRecovered(
      state,
      values.stack ?? (await selectedStack()),
      name,
      recoveryOf(copy, seed, observed, isRunning),
    );

    const next = isRunning
      ? "It runs on the seed. Run `pulumi up` to take it over; its pods restart with new certificates."
      : restore
        ? `The seed does not have its data, so shoots.${name}.etcd.restore asks for ${restore}. Run \`pulumi up\` to bring it back.`
        : `The seed does not have its data. Give the shoot etcd.restore, with snapshot ${LATEST} and a new id, and run \`pulumi up\`.`;
    if (switches.has("json")) printJSON({ shoot: name, source, running: isRunning, restore });
    else process.stdout.write(`The stack has the keys of ${name} again, from ${source}.\n${next}\n`);
    return EXIT.ok;
  },
};

async function stateToRecover(name: string, stack: string | undefined): Promise<State> {
  const state = JSON.parse(await pulumi(stack, ["stack", "export"])) as State;
  if (holdsKeysOf(state.deployment?.resources ?? [], name))
    throw new InputError(`the stack already has keys of shoot ${name}, which this would overwrite. ${FOR_A_DRILL}`);
  return state;
}
