import { structuredPatch } from "diff";
import { stringify } from "yaml";
import type { ObjectChange } from "../agent/copy/order";
import { type Command, EXIT, printJSON } from "./command";
import { backedUp, withCopy } from "./copy";
import { MOMENT, parseMoment, parseObject, printNotes } from "./naming";
import { CONFIG_FILE_OPTION, STACK_OPTIONS } from "./pulumi";
import { table } from "./table";

/** In the unified format, of the object as YAML. */
export function diffOf(versions: NonNullable<ObjectChange["versions"]>): string {
  const [old = "", next = ""] = [versions.old, versions.new].map(
    (object) => object && stringify(object, { lineWidth: 0 }),
  );
  return structuredPatch("", "", old, next)
    .hunks.map(({ lines }) => lines.join("\n"))
    .join("\n ...\n");
}

const rowOf = ({ time, action, kind, namespace, name, manager = "" }: ObjectChange) => [
  time,
  action,
  kind,
  namespace,
  name,
  manager,
];

export const command: Command = {
  arguments: ["SHOOT", "[OBJECT]"],
  description:
    "Lists what was created, changed and deleted, with the field manager that did it. Leases, Events and status are left out.\n" +
    "For one OBJECT, which is KIND/NAME, it shows each change as a diff. A Secret's values are never shown.",
  example: "seedbed history web deployment/cart --namespace shop --since 2d",
  options: {
    ...STACK_OPTIONS,
    ...CONFIG_FILE_OPTION,
    since: { value: "MOMENT", description: `From when: ${MOMENT}. Default: 1h` },
    namespace: { value: "NAME", short: "n", description: "Only this namespace. Default: all, or for OBJECT, default" },
    json: { description: "Print JSON instead of text" },
  },
  async run({ args: [name = "", named], values, switches }) {
    const { namespace } = values;
    const [moment, object] = [
      parseMoment("since", values.since ?? "1h"),
      named ? parseObject(named, namespace) : undefined,
    ];
    const shoot = await backedUp(values.stack, name);
    const question = { since: moment(await shoot.now()), namespace, object };
    const { since, notes, ...found } = await withCopy(shoot, "history", question, async ({ answer }) => answer);
    const changes = found.changes.map(({ versions, ...change }) => ({ ...change, diff: versions && diffOf(versions) }));
    if (switches.has("json")) {
      printJSON({ since, changes, notes });
      return EXIT.ok;
    }
    const text = object
      ? changes.map((change) => `${table([rowOf(change).filter(Boolean)])}\n${change.diff}`).join("\n\n")
      : table([["TIME", "ACTION", "KIND", "NAMESPACE", "NAME", "MANAGER"], ...changes.map(rowOf)]);
    // An object's text must not steer the terminal.
    const printable = text.replace(/[^\P{Cc}\n]/gu, " ");
    process.stdout.write(`${changes.length > 0 ? printable : `Nothing has changed since ${since}.`}\n`);
    printNotes(notes);
    return EXIT.ok;
  },
};
