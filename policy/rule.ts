import { z } from "zod";
import type { Resource } from "./resource";

export const LEVELS = ["mandatory", "advisory", "disabled"] as const;
export type Level = (typeof LEVELS)[number];

const waiver = z.strictObject({
  resource: z
    .string()
    .regex(/^\S+ \S+$/, 'write the kind and the name as a violation gives them, such as "Service web/kube-apiserver"'),
  reason: z.string().regex(/\S/, "say why the rule does not apply"),
});

export type Waiver = z.output<typeof waiver>;

export interface Rule {
  readonly name: string;
  readonly level: Level;
  readonly description: string;
  /** Its own settings and `waivers`, each with a default. */
  readonly schema: z.ZodType<{ waivers: Waiver[] }>;
  /** One message for each violation, with its remedy. Throws on invalid settings. */
  configure(settings: unknown): (resource: Resource) => Iterable<string>;
}

interface Definition<Shape extends z.ZodRawShape> {
  readonly name: string;
  /** Default: mandatory. */
  readonly level?: Level;
  readonly description: string;
  readonly settings?: Shape;
  /** Must never quote a value that could be a credential: policies see secrets in clear. */
  check(resource: Resource, settings: z.output<z.ZodObject<Shape>>): Iterable<string>;
}

export function defineRule<Shape extends z.ZodRawShape>(definition: Definition<Shape>): Rule {
  const { name, level = "mandatory", description, settings, check } = definition;
  const schema = z.strictObject({ ...settings, waivers: z.array(waiver).default([]) }) as Rule["schema"];
  return {
    name,
    level,
    description,
    schema,
    configure(given) {
      const { data: parsed, error } = schema.safeParse(given);
      if (error)
        throw new Error(`the settings of ${name} are wrong; docs/policy.md describes them\n${z.prettifyError(error)}`);
      return (resource) =>
        parsed.waivers.some((entry) => entry.resource === resource.id) ? [] : check(resource, parsed as never);
    },
  };
}
