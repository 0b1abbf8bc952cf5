import { createInterface } from "node:readline/promises";
import type { DeletedObject, Moment, NamedObject } from "../../agent/copy/order";
import { KubeApi } from "../../components/runtime/api";
import { type AnyObject, describe, discoverAll, isCalled, pathOf } from "../../components/runtime/discovery";
import { because, waitUntil } from "../../components/runtime/wait";
import { type Command, EXIT, InputError, printJSON } from "../command";
import { backedUp, type Copy, withCopy } from "../copy";
import { adminOf } from "../deployed";
import { MOMENT, NAMESPACE_OPTION, parseMoment, parseObject, printNotes } from "../naming";
import { CONFIG_FILE_OPTION, STACK_OPTIONS } from "../pulumi";
import { Creation } from "./creation";
import { plan } from "./plan";
import { describePlan, reportOf } from "./report";
import { select } from "./selection";

/** Pods have 30 s to stop, unless they ask for more. */
const DELETION_SECONDS = 120;

/** Waits for a deletion that is under way, since nothing can be created in its place until then. */
export async function resolve(live: KubeApi, { kind, name, ...named }: NamedObject): Promise<DeletedObject> {
  const kinds = await discoverAll(live.rest).catch(because("the shoot does not answer", "see `seedbed status`"));
  const served = kinds.find((one) => isCalled(one, kind));
  if (!served)
    throw new InputError(
      `OBJECT: the shoot has no kind "${kind}"; if its CRD was deleted, undelete crd/NAME, which brings its objects back too`,
    );
  const namespace = served.namespaced ? named.namespace : undefined;
  const what = describe({ kind: served.kind, metadata: { namespace, name } });
  const read = async () => (await live.rest.get<AnyObject>(pathOf(served, { namespace, name })))?.metadata;
  if ((await read())?.deletionTimestamp) printNotes([`waiting until ${what} is gone`]);
  if (await waitUntil(DELETION_SECONDS, async () => ((await read())?.deletionTimestamp ? "it is there" : undefined)))
    throw new Error(
      `${what} is still being deleted; \`kubectl describe\` shows what holds it. Run this again when it is gone`,
    );
  if (namespace && !(await live.get("Namespace", { name: namespace })))
    throw new InputError(
      `--namespace: the shoot has no namespace ${namespace}; undelete namespace/${namespace}, or create it`,
    );
  const { uid, creationTimestamp } = (await read()) ?? {};
  // Its time is cut to the second.
  return {
    served,
    namespace,
    name,
    successor: uid ? { uid, created: Date.parse(String(creationTimestamp)) + 1000 } : undefined,
  };
}

async function isConfirmed(): Promise<boolean> {
  if (!process.stdin.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return /^y(es)?$/i.test((await terminal.question("Bring this back? [y/N] ").finally(() => terminal.close())).trim());
}

export const command: Command = {
  arguments: ["SHOOT", "OBJECT"],
  description:
    "Brings back OBJECT, which is KIND/NAME, as it was just before its deletion: a namespace with its contents, a CRD with\n" +
    "its objects, or any other with what it owned. It lists what it would create, and asks. It never overwrites a live object.\n" +
    "A second call finishes an interrupted one. Status 1 means that something could not be created.",
  example: "seedbed undelete web namespace/shop",
  options: {
    ...STACK_OPTIONS,
    ...CONFIG_FILE_OPTION,
    ...NAMESPACE_OPTION,
    at: { value: "MOMENT", description: `Take it as it was then: ${MOMENT}` },
    "keep-status": { value: "KINDS", description: "Custom kinds, with commas, whose status comes back too" },
    yes: { short: "y", description: "Do not ask. Without this or a terminal, nothing is written" },
    json: { description: "Print JSON instead of text" },
  },
  async run({ args: [name = "", text = ""], values, switches }) {
    const [named, at] = [parseObject(text, values.namespace), values.at && parseMoment("at", values.at)];
    const source = await backedUp(values.stack, name);
    if (source.shoot.intent.mode !== "awake")
      throw new Error(`shoot ${name} sleeps; wake it, or look at its past with \`seedbed past\``);
    const live = await KubeApi.connect(adminOf(source.shoot));
    const root = await resolve(live, named);
    const read = async ({ answer, kubeconfig }: Copy<Moment>) => ({
      moment: answer,
      selection: await select(await KubeApi.connect({ kubeconfig }), live, root),
    });
    const { moment, selection } = await (at
      ? withCopy(source, "past", { at: at(await source.now()) }, read)
      : withCopy(source, "deletion", root, read));
    if (!selection)
      throw new InputError(`--at: there was no ${text} at ${moment.time}; leave --at out, or see \`seedbed history\``);

    const items = plan(selection);
    const notes = [
      ...moment.notes,
      ...selection.unreadable.map((reason) => `a kind is left out, as the copy cannot list ${reason}`),
    ];
    const out = switches.has("json") ? process.stderr : process.stdout;
    out.write(`${text} as it was at ${moment.time}\n${describePlan(items)}\n`);
    printNotes(notes);
    const hasWork = items.some(({ fate }) => fate === "create" || fate === "finish");
    const writes = hasWork && (switches.has("yes") || (await isConfirmed()));
    const creation = new Creation(live, selection, values["keep-status"]?.split(","));
    if (writes) await creation.carryOut(items);
    const { json, summary, isWhole } = reportOf(items, creation.failures, writes);
    out.write(`${summary}\n`);
    if (switches.has("json")) printJSON({ time: moment.time, ...json, notes });
    return isWhole ? EXIT.ok : EXIT.failed;
  },
};
