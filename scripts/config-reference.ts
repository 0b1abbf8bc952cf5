import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { ALL_IMAGE_NAMES, CONTAINER_NAMES } from "../components/spec/override-names";
import { reconcileSchema } from "../components/spec/schedules";
import { seedSchema } from "../components/spec/seed";
import { shootSchema } from "../components/spec/shoot";
import { asSchema, optionsOf, type Schema } from "./json-schema";

const encrypted = z.strictObject({ secure: z.string().describe("Written by `pulumi config set --secret`.") });

const SHOOT = "#/properties/config/properties/seedbed:shoots/additionalProperties";

const stackFile = z.looseObject({
  config: z
    .looseObject({
      "seedbed:extends": z.array(z.string()).optional().describe("Profiles to inherit from. Later ones win."),
      "seedbed:shootDefaults": z.unknown().meta({ $ref: SHOOT }).optional().describe("Merged under every shoot."),
      "seedbed:reconcile": reconcileSchema.optional().describe("How `seedbed reconcile` treats this stack."),
      "seedbed:seed": seedSchema.optional().describe("The cluster that hosts the control planes."),
      "seedbed:shoots": z.record(z.string(), shootSchema).optional().describe("The clusters to run, by name."),
      "seedbed:credentials": z
        .record(z.string(), z.record(z.string(), z.union([encrypted, z.string()])))
        .optional()
        .describe("Each shoot's credentials for its cloud and its backups, by the shoot's name."),
    })
    .optional(),
});

/** For editors: what may be written in a `Pulumi.<stack>.yaml`. Rules across fields are beyond it. Unless `isWhole`, a profile may give any key. */
export function jsonSchema(isWhole = false): Schema {
  const schema = z.toJSONSchema(stackFile, {
    io: "input",
    target: "draft-7",
    override({ jsonSchema: node, path }) {
      if (!isWhole && !path.includes("items"))
        Object.assign(node, { required: undefined, oneOf: undefined, anyOf: node.oneOf ?? node.anyOf });
      // These bounds are JavaScript's, and say nothing to a user.
      if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
      if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
    },
  });
  return { title: "A Seedbed stack file", ...schema };
}

export interface Field {
  /** From its section, with `<name>` for the keys of a map and `[]` for the entries of a list. */
  readonly path: string;
  readonly type: string;
  readonly default: string;
  readonly description: string;
}

function typeOf(node: Schema): string {
  const names = optionsOf(node).flatMap((option) => {
    const values = option.enum ?? (option.const === undefined ? undefined : [option.const]);
    if (values) return values.map((value) => `\`${String(value)}\``);
    const inner = asSchema(
      option.type === "array" ? option.items : option.properties ? undefined : option.additionalProperties,
    );
    const types = [option.type ?? "any"]
      .flat()
      .map((type) => ({ array: "list", object: "map", string: "text" })[type as string] ?? type);
    return inner.type || inner.anyOf ? `${types.join()} of ${typeOf(inner)}` : types;
  });
  return [...new Set(names)].join(", ");
}

function defaultOf(node: Schema, isRequired = false): string {
  if (node.default === undefined) return isRequired ? "required" : "";
  const text = typeof node.default === "string" ? node.default : JSON.stringify(node.default);
  return ["{}", "[]", ""].includes(text) ? "" : `\`${text}\``;
}

/** Every key at or below a schema. Where it is one of several blocks, as `cloud` is, a key says which blocks have it. */
function* fieldsOf(node: Schema, prefix = ""): Generator<Field> {
  const options = optionsOf(node);
  const shared = Object.keys(options[0]?.properties ?? {}).find((key) => options.every((one) => one.properties?.[key]));
  const tag = options.length > 1 ? shared : undefined;
  const choiceOf = (option: Schema) => tag && typeOf(asSchema(option.properties?.[tag]));
  const choicesOf = (blocks: Schema[]) =>
    blocks.length * 2 > options.length
      ? `any but ${options
          .filter((one) => !blocks.includes(one))
          .map(choiceOf)
          .join(", ")}`
      : blocks.map(choiceOf).join(", ");
  const holdersOf = (key: string, child: unknown) =>
    options.filter(({ properties }) => isDeepStrictEqual(properties?.[key], child));
  for (const option of options) {
    for (const [key, child] of Object.entries(option.properties ?? {})) {
      // A key that several blocks have alike is listed once.
      const holders = holdersOf(key, child);
      if (holders[0] !== option) continue;
      const [path, field] = [[prefix, key].filter(Boolean).join("."), asSchema(child)];
      if (key !== tag) {
        const description = [tag && `With ${choicesOf(holders)}:`, field.description].filter(Boolean).join(" ");
        yield { path, description, type: typeOf(field), default: defaultOf(field, option.required?.includes(key)) };
        yield* fieldsOf(field, path);
      } else if (option === options[0]) {
        const type = options.map(choiceOf).join(", ");
        yield { path, description: "Chooses which other keys there are.", default: "", type };
      }
    }
    if (option.items) yield* fieldsOf(asSchema(option.items), `${prefix}[]`);
    if (option.additionalProperties) yield* fieldsOf(asSchema(option.additionalProperties), `${prefix}.<name>`);
  }
}

export function sections(): Record<"seed" | "shoot", Field[]> {
  const keys = asSchema(jsonSchema(true).properties?.config).properties ?? {};
  const shoot = asSchema(keys["seedbed:shoots"]).additionalProperties;
  return { seed: [...fieldsOf(asSchema(keys["seedbed:seed"]))], shoot: [...fieldsOf(asSchema(shoot))] };
}

function table(fields: readonly Field[]): string {
  const rows = fields.map((field) =>
    [`\`${field.path}\``, field.type, field.default, field.description]
      .map((cell) => cell.replaceAll("|", "\\|"))
      .join(" | "),
  );
  return ["| Key | Type | Default | Meaning |", "|---|---|---|---|", ...rows.map((row) => `| ${row} |`)].join("\n");
}

/** The part of docs/config.md below its marker. */
export function reference(): string {
  const { seed, shoot } = sections();
  const blockOf = ({ path }: Field) => /^\w+/.exec(path)?.[0] ?? "";
  const large = [...new Set(shoot.map(blockOf))].filter(
    (block) => shoot.filter((field) => blockOf(field) === block).length > 4,
  );
  const names = (list: readonly string[]) => `\`${list.toSorted().join("`, `")}\``;
  return [
    "## `seedbed:seed`",
    table(seed),
    "## `seedbed:shoots.<name>`",
    table(shoot.filter((field) => !large.includes(blockOf(field)))),
    ...large.flatMap((block) => [`### \`${block}\``, table(shoot.filter((field) => blockOf(field) === block))]),
    "## Names for `images`",
    names(ALL_IMAGE_NAMES),
    "## Names for `resources`",
    names(CONTAINER_NAMES),
  ].join("\n\n");
}
