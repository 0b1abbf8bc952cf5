/** From what a stack's files say to its validated config. A run and every command go this one way. */
import { isAbsolute, relative } from "node:path";
import { type Parsed, parseStack, type StackConfig, type StackSpec } from "../spec/parse";
import { type Problem, refuseErrors, SpecError } from "../spec/problems";
import { settingNameOf, stackConfigOf } from "../spec/stack-config";
import { mapValues } from "../spec/values";
import { configFileFlag } from "./command-line";
import type { Given, Layer } from "./file";
import { merge, type Merged } from "./merge";
import { guessesAt, type Origins, originsOf } from "./origins";
import { withPathsResolved } from "./paths";
import { profilesOf } from "./profiles";
import { exposedSecrets, plainCredentials } from "./secrets";

/** A relative `seed.kubeconfig` starts at `kubeconfigFolder`, and the profiles of an unknown file at `folder`. Throws a SpecError. */
export function withProfiles(own: Layer, kubeconfigFolder: string, folder = kubeconfigFolder): Merged {
  const profiles = profilesOf(own, folder);
  const part = (ofProject: boolean) =>
    Object.fromEntries(Object.entries(own).filter(([, { isOfProject = false }]) => isOfProject === ofProject));
  const merged = merge([
    withPathsResolved(part(true)),
    ...profiles.map(({ layer }) => withPathsResolved(layer, kubeconfigFolder)),
    withPathsResolved(part(false)),
  ]);
  return { ...merged, problems: [...profiles.flatMap(({ file }) => file.problems), ...merged.problems] };
}

/** Each problem names the file and line that gave its value. Throws a SpecError. */
export function validateMerged({ config, problems, locate }: Merged, stack: string): Parsed<StackSpec> {
  const placed = (found: readonly Problem[]) =>
    found.map((problem) => ({ ...problem, place: problem.place ?? locate(problem.path).place }));
  try {
    const { spec, warnings } = parseStack(config, stack, problems);
    return { spec, warnings: placed(warnings) };
  } catch (error) {
    throw error instanceof SpecError ? new SpecError(placed(error.problems)) : error;
  }
}

export interface Whereabouts {
  /** The Pulumi project's folder. Without it, no file is looked for, and profiles start at the working folder. */
  readonly project?: string;
  /** What Pulumi was given as `--config-file`. Null if it was given one whose place is not known. */
  readonly stackFile?: string | null;
  /** Default: the working folder. */
  readonly kubeconfigFolder?: string;
  /** Pulumi's own config, if a program may have changed it. Default: the config that is validated. */
  readonly handed?: StackConfig;
  /** The top-level keys that hold a secret. */
  readonly secret?: readonly string[];
}

/** Validates config as Pulumi hands it over, which is without the files that it came from. Throws a SpecError. */
export function validateStack(config: StackConfig, stack: string, where: Whereabouts = {}): Parsed<StackSpec> {
  const { project, stackFile, handed = config, secret = [] } = where;
  const folder = relative("", project ?? "") || ".";
  const origins: Origins = project ? originsOf(handed, folder, stack, stackFile) : { written: {} };
  // First, since later messages quote values.
  refuseErrors(exposedSecrets(handed, secret, origins.written));
  const own = mapValues({ ...config }, (value, name): Given => ({ keys: [], ...origins.written[name], value }));
  refuseErrors(guessesAt(own, origins));
  const merged = withProfiles(own, where.kubeconfigFolder ?? ".", folder);
  const ofFiles = Object.values(origins.written).flatMap(({ file }) => file?.problems ?? []);
  return validateMerged({ ...merged, problems: [...ofFiles, ...merged.problems] }, stack);
}

/** Validates a program's config. `all` is Pulumi's, by full key, and `root` its project's folder. Throws a SpecError. */
export function validateRun(
  config: StackConfig,
  stack: string,
  { all, root }: { readonly all: Readonly<Record<string, string>>; readonly root: string },
): Parsed<StackSpec> {
  const secretKeys = JSON.parse(process.env.PULUMI_CONFIG_SECRET_KEYS ?? "[]") as string[];
  const secret = secretKeys.flatMap((key) => settingNameOf(key) ?? []);
  const handed = stackConfigOf(all);
  const flag = configFileFlag();
  // An inline program has no folder, and gets a placeholder.
  const where = isAbsolute(root) ? { project: root, stackFile: flag ?? (process.env.SEEDBED_STACK_FILE || flag) } : {};
  const { spec, warnings } = validateStack(config, stack, { ...where, handed, secret });
  return { spec, warnings: [...warnings, ...plainCredentials(handed, secret)] };
}
