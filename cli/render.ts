import { stringify } from "yaml";
import { z } from "zod";
import { type Parsed, parseStack, type StackConfig, type StackSpec } from "../components/spec/parse";
import type { Problem } from "../components/spec/problems";
import { sleepsAt } from "../components/spec/schedules";
import { mapValues } from "../components/spec/values";
import { show } from "../components/spec/wording";
import type { Captured } from "./capture";
import { localCharts } from "./charts";
import { type Command, EXIT, InputError, printJSON, printProblems } from "./command";
import { objectsOf, type RenderedObject } from "./objects";
import { validateStackFile } from "./stack-file";

/** What goes to the seed, and what goes inside each shoot. */
export interface Rendered {
  readonly seed: RenderedObject[];
  readonly shoots: Record<string, RenderedObject[]>;
}

export interface Rendering {
  readonly objects: Rendered;
  /** The resources behind the objects, as the program registered them. */
  readonly resources: readonly Captured[];
  readonly spec: StackSpec;
  readonly warnings: readonly Problem[];
}

/** Throws a SpecError. */
export function renderFile(path: string): Promise<Rendering> {
  return renderStack(validateStackFile(path));
}

/** `found` are the problems known so far, to report with the rest. Throws a SpecError. */
export async function renderConfig(
  config: StackConfig,
  stack: string,
  found: readonly Problem[] = [],
): Promise<Rendering> {
  return renderStack({ stack, ...parseStack(config, stack, found) });
}

/** Runs the real components with no engine. */
export async function renderStack({
  stack,
  spec,
  warnings,
}: Parsed<StackSpec> & { stack: string }): Promise<Rendering> {
  // Loaded only now, so that a wrong file is refused at once.
  const { captureStack } = require("./capture-stack") as typeof import("./capture-stack");
  const captured = await captureStack(spec, stack);
  const charts = await localCharts(spec, captured);
  const through = (wanted: string) =>
    captured.filter(({ type, provider }) => provider === wanted && type.startsWith("kubernetes:"));
  const inside = (shoot: string) => [
    ...through(`${shoot}/shoot`),
    ...charts.copies.filter(({ name }) => name.startsWith(`${shoot}/`)),
  ];
  const objects = {
    seed: objectsOf(through("seed/seed")),
    shoots: mapValues(spec.shoots, (_, name) => objectsOf(inside(name))),
  };
  return { objects, resources: [...captured, ...charts.copies], spec, warnings: [...warnings, ...charts.warnings] };
}

/** One document for each object, under a comment that names its cluster. */
export function toYAML({ seed, shoots }: Rendered): string {
  // kubectl reads YAML 1.1, where an unquoted `on` or `no` is not text.
  const options = { version: "1.1", lineWidth: 0, aliasDuplicateObjects: false } as const;
  const documents = (cluster: string, objects: RenderedObject[]) =>
    objects.map((object) => `---\n# ${cluster}\n${stringify(object, options)}`);
  const inside = Object.entries(shoots).flatMap(([name, objects]) => documents(`shoot ${name}`, objects));
  return [...documents("seed", seed), ...inside].join("");
}

function momentOf(text: string): Date {
  const forms = [z.iso.datetime({ offset: true }), z.iso.datetime({ offset: true, precision: -1 })];
  if (z.union(forms).safeParse(text).success) return new Date(text);
  throw new InputError(`--at: ${show(text)} is not a time with its zone; write one such as 2026-12-01T22:00:00Z`);
}

export const command: Command = {
  arguments: ["FILE"],
  description:
    "Prints the objects that a stack file would create, on the seed and inside each shoot. Needs no cluster, network,\n" +
    "Pulumi CLI or passphrase: secrets and generated values are placeholders. A local chart's objects need helm.",
  example: "seedbed render Pulumi.prod.yaml --json | jq '.seed[].kind'",
  options: {
    at: {
      value: "TIME",
      description: "As at that moment, such as 2026-12-01T22:00:00Z. Without it, schedules are ignored",
    },
    json: { description: 'Print {"seed": [...], "shoots": {"<name>": [...]}} instead of YAML' },
  },
  async run({ args: [file = ""], values, switches }) {
    const time = values.at === undefined ? undefined : momentOf(values.at);
    const validated = validateStackFile(file);
    const shoots = mapValues(validated.spec.shoots, (shoot) => ({ ...shoot, hibernated: sleepsAt(shoot, time) }));
    const { objects, warnings } = await renderStack({ ...validated, spec: { ...validated.spec, shoots } });
    printProblems(warnings);
    if (switches.has("json")) printJSON(objects);
    else process.stdout.write(toYAML(objects));
    return EXIT.ok;
  },
};
