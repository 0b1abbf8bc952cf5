import { z } from "zod";
import { cloudRules } from "./cloud";
import { coreAddonRules } from "./core-addons";
import { etcdRules } from "./etcd";
import { optionalAddonRules } from "./optional-addons";
import { type Problem, SpecError } from "./problems";
import { rotationRule } from "./rotation";
import type { ShootRule } from "./rule";
import { seedSchema, type SeedSpec } from "./seed";
import { shootSchema, type ShootSpec } from "./shoot";
import { workerRules } from "./workers";

const RULES: readonly ShootRule[] = [rotationRule, ...etcdRules, ...coreAddonRules, ...optionalAddonRules, ...cloudRules, ...workerRules];

/** The three top-level keys of a stack's config, as they were written. */
export interface StackConfig {
  readonly seed?: unknown;
  readonly shoots?: unknown;
  readonly credentials?: unknown;
}

export interface StackSpec {
  readonly seed: SeedSpec;
  readonly shoots: Readonly<Record<string, ShootSpec>>;
  readonly credentials: Readonly<Record<string, Readonly<Record<string, string>>>>;
}

export interface Parsed<T> {
  readonly spec: T;
  readonly warnings: readonly Problem[];
}

/** Judges one block of config, for a component that is used alone. Throws a SpecError. */
export function parseBlock<Schema extends z.ZodType>(path: string, schema: Schema, input: unknown): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  throw new SpecError(result.error.issues.map((issue) => ({ path: [path, ...issue.path].filter(Boolean).join("."), message: issue.message })));
}

export interface ShootContext {
  readonly stack: string;
  readonly seed: SeedSpec;
  readonly credentials: Readonly<Record<string, unknown>>;
}

/** Judges one shoot. A parsed shoot parses to itself. Throws a SpecError. */
export function parseShoot(name: string, input: unknown, { seed, credentials }: ShootContext): Parsed<ShootSpec> {
  const path = `shoots.${name}`;
  const spec = parseBlock(path, shootSchema, input);
  const problems = RULES.flatMap((rule) => rule(spec, { name, path, seed, credentials }));
  if (problems.some(({ warning }) => !warning)) throw new SpecError(problems);
  return { spec, warnings: problems };
}

/** Judges a whole stack. Throws a SpecError. */
export function parseStack(config: StackConfig, stack: string, found: readonly Problem[] = []): Parsed<StackSpec> {
  const seed = parseBlock("seed", seedSchema, config.seed ?? {});
  const credentials = parseBlock("credentials", z.record(z.string(), z.record(z.string(), z.custom<string>())), config.credentials ?? {});
  const parsed = Object.entries(parseBlock("shoots", z.record(z.string(), z.unknown()), config.shoots ?? {}))
    .map(([name, input]) => [name, parseShoot(name, input, { stack, seed, credentials: credentials[name] ?? {} })] as const);
  const shoots = Object.fromEntries(parsed.map(([name, { spec }]) => [name, spec]));
  return { spec: { seed, shoots, credentials }, warnings: [...found, ...parsed.flatMap(([, { warnings }]) => warnings)] };
}
