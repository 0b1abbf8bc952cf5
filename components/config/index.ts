/** From what a stack's files say to its judged config. A run and every command go this one way. */
import { existsSync } from "node:fs";
import { relative } from "node:path";
import { type Parsed, parseStack, type StackConfig, type StackSpec } from "../spec/parse";
import { type Problem, SpecError } from "../spec/problems";
import { isMap, mapValues } from "../spec/values";
import { type Given, isEncrypted, type Layer, layerOf, readConfigFile } from "./file";
import { merge, type Merged } from "./merge";
import { withPathsResolved } from "./paths";
import { profilesOf } from "./profiles";
import { projectFile, projectLayer, stackFileOf } from "./project";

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
  return { ...merged, problems: [...profiles.flatMap(({ file }) => file.warnings), ...merged.problems] };
}

/** Each problem names the file and line that gave its value. Throws a SpecError. */
export function judgeMerged({ config, problems, locate }: Merged, stack: string): Parsed<StackSpec> {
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
  /** What Pulumi was given as `--config-file`. */
  readonly stackFile?: string;
  /** Default: the working folder. */
  readonly kubeconfigFolder?: string;
}

/** Judges config as Pulumi hands it over, which is without the files that it came from. Throws a SpecError. */
export function judgeStack(config: StackConfig, stack: string, where: Whereabouts = {}): Parsed<StackSpec> {
  const folder = relative("", where.project ?? "") || ".";
  const files = where.project ? layersOnDisk(folder, stack, where.stackFile) : [];
  const own = mapValues({ ...config }, (value, name): Given => {
    const source = files.map((layer) => layer[name]).find((given) => given && isWrittenAs(value, given.value));
    return { keys: [], ...source, value };
  });
  return judgeMerged(withProfiles(own, where.kubeconfigFolder ?? ".", folder), stack);
}

function layersOnDisk(folder: string, stack: string, stackFile?: string): Layer[] {
  try {
    const project = readConfigFile(projectFile(folder) ?? "");
    const path = stackFile ? relative("", stackFile) : stackFileOf(project, stack);
    return [...(existsSync(path) ? [layerOf(readConfigFile(path))] : []), projectLayer(project)];
  } catch {
    // Pulumi has read these files, and takes some that are refused here.
    return [];
  }
}

function isWrittenAs(value: unknown, written: unknown): boolean {
  if (isEncrypted(written)) return true;
  if (!isMap(value) && !Array.isArray(value)) return (value ?? null) === (written ?? null);
  const [inner, others] = [Object.entries(value), new Map(Object.entries(written ?? {}))];
  return inner.length === others.size && inner.every(([key, one]) => isWrittenAs(one, others.get(key)));
}
