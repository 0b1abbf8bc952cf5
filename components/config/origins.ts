/** Which file gave each top-level key of a run's config. That decides where its paths start, and whether profiles override it. */
import { existsSync } from "node:fs";
import { isAbsolute, relative } from "node:path";
import type { StackConfig } from "../spec/parse";
import { dotted, type Problem, SpecError } from "../spec/problems";
import { isMap } from "../spec/values";
import { isEncrypted, type Layer, layerOf, partsOf, readConfigFile } from "./file";
import { namesRelativeFile } from "./paths";
import { projectFile, projectLayer, stackFileOf } from "./project";

export interface Origins {
  /** Each key as it is written. Empty if the files are not known. */
  readonly written: Layer;
  readonly doubt?: {
    /** The keys that came from Pulumi, and not from the program. */
    readonly keys: readonly string[];
    /** Those among them that may be the project's. */
    readonly ofProject: readonly string[];
    /** The cause and the remedy. */
    readonly reason: string;
  };
}

const NAME_IT = "with `pulumi --config-file FILE`, set SEEDBED_STACK_FILE to that file's absolute path";

/** A file counts only if all of it agrees with what Pulumi has `handed` over. `stackFile` is null if its place is not known. */
export function originsOf(handed: StackConfig, folder: string, stack: string, stackFile?: string | null): Origins {
  const values = new Map(Object.entries(handed));
  const keys = [...values.keys()];
  let ofProject = keys;
  const doubt = (reason: string) => ({ written: {}, doubt: { keys, ofProject, reason } });
  try {
    const project = readConfigFile(projectFile(folder) ?? "");
    const inherited = projectLayer(project);
    ofProject = keys.filter((key) => inherited[key] && isWrittenAs(values.get(key), inherited[key].value));
    if (stackFile === null) return doubt(NAME_IT);
    const path = stackFile ? relative("", stackFile) : stackFileOf(project, stack);
    const file = stackFile || existsSync(path) ? readConfigFile(path) : undefined;
    const own = file ? layerOf(file) : {};
    // Pulumi merges an ESC environment under the file's values.
    const mayAdd = Boolean(file && partsOf(file).top.environment);
    const differs = [...Object.keys(own), ...keys].find((key) =>
      own[key] ? !isWrittenAs(values.get(key), own[key].value, mayAdd) : !ofProject.includes(key) && !mayAdd,
    );
    if (differs !== undefined) return doubt(`${path} does not have this run's ${dotted("", differs)}; ${NAME_IT}`);
    return {
      written: { ...Object.fromEntries(Object.entries(inherited).filter(([key]) => ofProject.includes(key))), ...own },
    };
  } catch (error) {
    // Pulumi has read these files, and takes some that are refused here.
    if (error instanceof SpecError) return doubt(error.message);
    throw error;
  }
}

/** Pulumi rewrites one that has no quotes, in more forms than are imitated here. */
const isMoment = (value: unknown) => typeof value === "string" && /^\d{4}-\d\d?-\d\d?[Tt ]/.test(value);

function isWrittenAs(value: unknown, written: unknown, mayAdd = false): boolean {
  if (isEncrypted(written) || (isMoment(value) && isMoment(written))) return true;
  if (!isMap(value) && !Array.isArray(value)) return (value ?? null) === (written ?? null);
  const [handed, inner] = [new Map(Object.entries(value)), Object.entries(written ?? {})];
  return (
    (mayAdd || handed.size === inner.length) && inner.every(([key, one]) => isWrittenAs(handed.get(key), one, mayAdd))
  );
}

/** The keys whose meaning would be a guess, as their file is not known. Most stacks have none. */
export function guessesAt(own: Layer, { doubt }: Origins): Problem[] {
  if (!doubt) return [];
  const profiles: unknown[] = Array.isArray(own.extends?.value) ? own.extends.value : [];
  const stakeOf = (name: string, value: unknown) => {
    if (name === "extends" ? profiles.some((path) => !isAbsolute(String(path))) : namesRelativeFile(name, value))
      return "has a path that starts at the folder of its file";
    const isContested =
      profiles.length > 0 && doubt.ofProject.includes(name) && !["extends", "credentials"].includes(name);
    return isContested ? "overrides the profiles if it is the stack's, but not if it is the project's" : undefined;
  };
  return doubt.keys.flatMap((name) => {
    const stake = own[name] && stakeOf(name, own[name].value);
    return stake ? { path: dotted("", name), message: `${stake}, and its file is not known: ${doubt.reason}` } : [];
  });
}
