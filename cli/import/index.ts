import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { relative, resolve } from "node:path";
import { isMap as isYamlMap, parseDocument, stringify } from "yaml";
import { readConfigFile } from "../../components/config/file";
import { projectFile, stackFileOf } from "../../components/config/project";
import { FORMAT, type Recorded } from "../../components/records/format";
import { intentOf } from "../../components/records/intent";
import { isMap } from "../../components/spec/values";
import { type Command, EXIT, InputError, printJSON } from "../command";
import { configuredShoot } from "../configured";
import { clusterIn } from "../connection";
import { CONFIG_FILE_OPTION, projectFolder, pulumi, selectedStack, STACK_OPTIONS } from "../pulumi";
import { holdsKeysOf, storeRecovered } from "../recover-checks";
import type { State } from "../state";
import { pruned, Translation } from "./block";
import { encryptionOf, etcdOf, keysOf } from "./keys";
import { openSource } from "./source";
import { stepsOf, wayBackOf } from "./steps";

/** With these wrong, nodes or pods would lose their cluster. */
const FIXED = /^(version|clusterDomain|networks\.(pods|services)|endpoint\.port)$/;

/** Adds the block to a stack file's text. What the user has written of the shoot stays, and so do comments. */
export function withBlock(text: string, shoot: string, block: unknown): string {
  const document = parseDocument(text);
  const config = document.get("config");
  const key = isYamlMap(config) && config.has("shoots") ? "shoots" : "seedbed:shoots";
  const add = (path: string[], value: unknown) => {
    const [full, field] = [["config", key, shoot, ...path], path.join(".")];
    const given = (document.getIn(full, true) as { toJSON(): unknown } | undefined)?.toJSON();
    if (isMap(value) && isMap(given)) for (const [name, inner] of Object.entries(value)) add([...path, name], inner);
    else if (given === undefined || given === null) document.setIn(full, document.createNode(value));
    else if (FIXED.test(field) && String(given) !== String(value))
      throw new InputError(
        `shoots.${shoot}.${field}: is ${String(given)}, but the cluster has ${String(value)}; remove it`,
      );
  };
  for (const path of [["config"], ["config", key]])
    if (!isYamlMap(document.getIn(path))) document.setIn(path, document.createNode({}));
  const shoots = document.getIn(["config", key]);
  if (isYamlMap(shoots) && shoots.items.length === 0) shoots.flow = false;
  add([], block);
  return document.toString({ lineWidth: 0 });
}

export const command: Command = {
  arguments: ["SHOOT"],
  description:
    "Prepares a stack to take over a running kubeadm cluster, with its nodes. It adds the shoot to the stack file, puts the\n" +
    "cluster's keys into the state, and prints the cut-over with its way back. It writes to no cluster.",
  example: "seedbed import web --from ./etc-kubernetes --stack prod",
  options: {
    from: { value: "FOLDER", description: "Required: a copy of a control plane node's /etc/kubernetes" },
    snapshot: {
      value: "FILE",
      description: "Where the snapshot of its etcd is, or will be. Default: SHOOT.snapshot.db in the project",
    },
    ...STACK_OPTIONS,
    ...CONFIG_FILE_OPTION,
    json: { description: 'Print {"shoot", "config", "notes", "steps", "wayBack"} instead of text' },
  },
  async run({ args: [name = ""], values, switches }) {
    if (!values.from) throw new InputError("--from: is missing; give a copy of a control plane node's /etc/kubernetes");
    const source = openSource(values.from);
    const [keys, { oldKeys, resources }, etcd] = [await keysOf(source), encryptionOf(source), etcdOf(source)];
    const translation = new Translation(source);
    const snapshot = values.snapshot ? relative(projectFolder(), resolve(values.snapshot)) : `${name}.snapshot.db`;
    const block = pruned({ ...translation.block(resources), etcd: { import: { snapshot } } });

    const state = JSON.parse(await pulumi(values.stack, ["stack", "export"])) as State;
    if (holdsKeysOf(state.deployment?.resources ?? [], name))
      throw new InputError(
        `the stack already has keys of shoot ${name}, which this would overwrite; choose another name, or destroy that shoot first`,
      );
    const stack = values.stack ?? (await selectedStack());
    const file = values["config-file"] ?? stackFileOf(readConfigFile(projectFile() ?? "Pulumi.yaml"), stack);
    const before = existsSync(file) ? readFileSync(file, "utf8") : "";
    writeFileSync(file, withBlock(before, name, block));
    const { spec, namespace } = await configuredShoot(name, values).catch((error: Error) => {
      writeFileSync(file, before);
      throw new InputError(
        `${error.message}\nNothing was changed. Correct that under shoots.${name} in ${file}, and run this again; what is there wins.`,
      );
    });
    const { version, servers, notes } = translation;
    const imported = {
      version: spec.emulatedVersion ? `${spec.emulatedVersion}.0` : version,
      servers: [...new Set(servers)],
      oldKeys,
      etcd,
    };
    const recorded: Recorded = {
      format: FORMAT,
      intent: intentOf(spec, namespace),
      seed: "",
      isRecovered: true,
      keys,
      imported,
    };
    await storeRecovered(state, stack, name, recorded);

    const kubeletServer = source.folder.has("kubelet.conf")
      ? clusterIn(source.folder.read("kubelet.conf")).server
      : undefined;
    const cutOver = { shoot: name, namespace, spec, ownServer: servers[1], kubeletServer };
    const [steps, wayBack] = [stepsOf(cutOver), wayBackOf(cutOver)];
    const indented = (text: string) => text.replaceAll("\n", "\n       ");
    const text = [
      `${file} now has shoot ${name}, and the state has its keys:\n\n${stringify({ [name]: block }, { lineWidth: 0 })}`,
      "The cluster keeps its own network plugin, kube-proxy and CoreDNS. docs/moving.md says how to hand those over.",
      `\nWhat differs from the cluster:\n${notes.map((note) => `- ${note}`).join("\n")}`,
      `\nThe cut-over:\n${steps.map((step, index) => `${index + 1}. ${indented(step)}`).join("\n")}`,
      `\n${indented(wayBack)}\n`,
    ];
    if (switches.has("json")) printJSON({ shoot: name, config: block, notes, steps, wayBack });
    else process.stdout.write(text.join("\n"));
    return EXIT.ok;
  },
};
