import type { z } from "zod";
import { NEWEST_MINOR, OLDEST_MINOR, SUGGESTED_PATCHES } from "../kubernetes/versions";
import { type Credential, validateCredentials, strayCredentials } from "./credentials";
import { LIMITS, structureProblem } from "./limits";
import { dotted, formatProblem, hasErrors, type Problem, SpecError, withoutGuesses } from "./problems";
import { type RuleContext, verdictsOn } from "./rule";
import { RULES } from "./rules";
import { salvage, type Salvaged } from "./salvage";
import { reconcileSchema, type ReconcileSpec } from "./schedules";
import { seedProblems, seedSchema, type SeedSpec } from "./seed";
import { shootSchema, type ShootSpec } from "./shoot";
import { versionProblems } from "./shoot-rules";
import { Claims, nameProblems, namespaceProblems, sizeProblems } from "./stack-rules";
import { effectiveVersion } from "./upgrade";
import { isMap, mapValues, markPending } from "./values";
import { nearest } from "./wording";

/** The top-level keys of a stack's config, as they were written. */
export interface StackConfig {
  readonly seed?: unknown;
  readonly shoots?: unknown;
  readonly credentials?: unknown;
  readonly reconcile?: unknown;
  /** These two are merged into the rest by `config/`, before the config is validated. */
  readonly extends?: unknown;
  readonly shootDefaults?: unknown;
}

const STACK_KEYS: readonly string[] = ["seed", "shoots", "credentials", "extends", "shootDefaults", "reconcile"];

export interface StackSpec {
  readonly seed: SeedSpec;
  readonly shoots: Readonly<Record<string, ShootSpec>>;
  readonly reconcile: ReconcileSpec;
  /** Has an entry for every shoot. */
  readonly credentials: Readonly<Record<string, Readonly<Record<string, Credential>>>>;
}

export interface Parsed<T> {
  readonly spec: T;
  readonly warnings: readonly Problem[];
}

/** Validates one block of config, for a component that is used alone. Throws a SpecError. */
export function parseBlock<Schema extends z.ZodType>(path: string, schema: Schema, input: unknown): z.output<Schema> {
  refuseStructure(path, input);
  const { value, problems } = salvage(path, schema, input);
  if (problems.length > 0) throw new SpecError(problems);
  return value as z.output<Schema>;
}

export interface ShootContext {
  readonly stack: string;
  readonly seed: SeedSpec;
  readonly credentials: unknown;
  /** What other shoots on the seed have taken. */
  readonly claims?: Claims;
}

/** Validates one shoot. A parsed shoot parses to itself. Throws a SpecError. */
export function parseShoot(name: string, input: unknown, context: ShootContext): Parsed<ShootSpec> {
  refuseStructure(dotted("shoots", name), input);
  const { spec, problems } = validateShoot(name, input, context, []);
  return settle(spec as ShootSpec, problems);
}

/** Validates a whole stack. `found` are problems that are known already, to be reported with the rest. Throws a SpecError. */
export function parseStack(config: StackConfig, stack: string, found: readonly Problem[] = []): Parsed<StackSpec> {
  refuseStructure("", config);
  const shoots = isMap(config.shoots) ? config.shoots : {};
  const count = Object.keys(shoots).length;
  if (count > LIMITS.shoots) {
    const message = `${count} shoots are more than the ${LIMITS.shoots} that one stack may hold; give each a stack of its own`;
    throw new SpecError([{ path: "shoots", message }]);
  }
  const salvaged = salvage("seed", seedSchema, markPending(config.seed ?? {}));
  const seed = salvaged.value ?? seedSchema.parse({});
  const given = new Map(isMap(config.credentials) ? Object.entries(config.credentials) : []);
  const invalid = [...salvaged.invalid, ...(isMap(config.credentials ?? {}) ? [] : ["credentials"])];
  const claims = new Claims();
  const validated = mapValues(shoots, (input, name) =>
    validateShoot(name, input, { stack, seed, claims, credentials: given.get(name) }, invalid),
  );
  const credentials = mapValues(validated, (shoot) => shoot.credentials);
  const runs = salvage("reconcile", reconcileSchema, config.reconcile ?? {});
  const specs = mapValues(validated, ({ spec }) => spec as ShootSpec);
  return settle({ seed, shoots: specs, credentials, reconcile: runs.value as ReconcileSpec }, [
    ...found,
    ...topLevelProblems(config),
    ...salvaged.problems,
    ...runs.problems,
    ...withoutGuesses(seedProblems(seed), invalid),
    ...Object.values(validated).flatMap(({ problems }) => problems),
    ...strayCredentials(config.credentials ?? {}, Object.keys(shoots)),
    ...sizeProblems(count),
  ]);
}

function refuseStructure(path: string, input: unknown): void {
  const problem = structureProblem(path, input);
  if (problem) throw new SpecError([problem]);
}

function settle<T>(spec: T, found: readonly Problem[]): Parsed<T> {
  const problems = [...new Map(found.map((problem) => [formatProblem(problem), problem])).values()];
  if (hasErrors(problems)) throw new SpecError(problems);
  return { spec, warnings: problems };
}

/** A misspelt `shoots` must not pass for a stack with none: that would delete them all. */
function* topLevelProblems(config: StackConfig): Generator<Problem> {
  const known = STACK_KEYS.map((key) => `seedbed:${key}`).join(", ");
  for (const key of Object.keys(config).filter((name) => !STACK_KEYS.includes(name))) {
    const meant = nearest(key.replace(/.*:/s, ""), STACK_KEYS);
    const remedy = meant ? `did you mean seedbed:${meant}?` : `a stack has only ${known}`;
    yield { path: dotted("", key), message: `is not a known key; ${remedy}` };
  }
  if (!isMap(config.shoots ?? {}))
    yield { path: "shoots", message: "is not a map; give each shoot's name as a key, and its settings under it" };
}

const [OLDEST, NEWEST] = [SUGGESTED_PATCHES[OLDEST_MINOR] ?? "", SUGGESTED_PATCHES[NEWEST_MINOR] ?? ""];

function validateShoot(
  name: string,
  input: unknown,
  { stack, seed, claims, ...context }: ShootContext,
  invalidElsewhere: readonly string[],
) {
  const path = dotted("shoots", name);
  const credentials = validateCredentials(dotted("credentials", name), context.credentials);
  const shoot = withSupportedVersion(path, salvage(path, shootSchema, markPending(input), { version: NEWEST }));
  const invalid = [...invalidElsewhere, ...shoot.invalid, ...credentials.invalid];
  const spec = shoot.value;
  const problems = [...nameProblems(name), ...shoot.problems, ...credentials.problems];
  if (spec) {
    const verdicts = [
      ...namespaceProblems(name, spec, stack, seed),
      ...(claims?.add(name, spec, stack, seed) ?? []),
      ...applyRules(spec, { ...verdictsOn(path), name, seed, credentials: credentials.value }, invalid),
    ];
    problems.push(...withoutGuesses(verdicts, invalid));
  }
  return { spec, problems, credentials: credentials.value };
}

function withSupportedVersion(path: string, shoot: Salvaged<ShootSpec>): Salvaged<ShootSpec> {
  const problems = shoot.value ? withoutGuesses(versionProblems(shoot.value, path), shoot.invalid) : [];
  return {
    ...shoot,
    problems: [...problems, ...shoot.problems],
    invalid: hasErrors(problems) ? [...shoot.invalid, `${path}.version`] : shoot.invalid,
  };
}

function applyRules(shoot: ShootSpec, context: Omit<RuleContext, "binaries">, invalid: readonly string[]): Problem[] {
  const problemsOn = (binaries: string) => {
    const version = effectiveVersion({ ...shoot, version: binaries });
    return RULES.flatMap((rule) => [...rule({ ...shoot, version }, { ...context, binaries })]);
  };
  if (!invalid.includes(`${context.path}.version`)) return problemsOn(shoot.version);
  // With no version to go by, what is wrong on both the oldest and the newest is wrong on any.
  const onOldest = new Set(problemsOn(OLDEST).map(formatProblem));
  return problemsOn(NEWEST).filter((problem) => onOldest.has(formatProblem(problem)));
}
