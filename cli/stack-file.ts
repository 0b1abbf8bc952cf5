import { basename, dirname } from "node:path";
import { validateMerged, withProfiles } from "../components/config";
import { type ConfigFile, isEncrypted, type Layer, layerOf } from "../components/config/file";
import { partsOf, placeIn, readConfigFile, refusal } from "../components/config/file";
import type { Merged } from "../components/config/merge";
import { projectFile, projectLayer } from "../components/config/project";
import { encryptedSettings } from "../components/config/secrets";
import { readYaml } from "../components/config/yaml";
import { isPrintableKey } from "../components/spec/credentials";
import type { Parsed, StackSpec } from "../components/spec/parse";
import { dotted, type Problem, SpecError, warning } from "../components/spec/problems";
import { isMap, mapValues } from "../components/spec/values";
import { didYouMean } from "../components/spec/wording";

/** Its `problems` are what is wrong or doubtful in the files, short of the config being unreadable. */
export interface StackFile extends Merged {
  readonly stack: string;
}

export interface ValidatedFile extends Parsed<StackSpec>, Pick<StackFile, "stack" | "locate"> {
  readonly path: string;
}

const FILE_KEYS = ["config", "encryptionsalt", "secretsprovider", "encryptedkey", "environment"];

/** Stands in for an encrypted kubeconfig, as there is no passphrase here. */
export const ENCRYPTED = "encrypted";

/** With its project's config and its profiles. A file that lies in no project belongs to the working folder's. Throws a SpecError. */
export function readStackFile(path: string): StackFile {
  const stack = /^Pulumi\.(.+)\.(?:ya?ml|json)$/.exec(basename(path))?.[1] ?? "dev";
  const file = readConfigFile(path);
  const project = projectFile(dirname(path)) ?? projectFile(".");
  return { stack, ...configIn(file, project ? projectLayer(readConfigFile(project)) : {}) };
}

/** Throws a SpecError. */
export function validateStackFile(path: string): ValidatedFile {
  const file = readStackFile(path);
  return { path, stack: file.stack, locate: file.locate, ...validateMerged(file, file.stack) };
}

/** `path` is for messages. Throws a SpecError. */
export function readStackText(text: string, path: string): Merged {
  return configIn({ path, bytes: Buffer.byteLength(text), ...readYaml(text, path) }, {});
}

function configIn(file: ConfigFile, ofProject: Layer): Merged {
  const own = { ...ofProject, ...layerOf(file) };
  const encrypted = encryptedSettings(own);
  if (encrypted.length > 0) throw new SpecError(encrypted);
  const merged = withProfiles(own, dirname(file.path));
  const problems = [...file.problems, ...topLevelProblems(file), ...merged.problems];
  const { seed, credentials } = merged.config;
  const config = {
    ...merged.config,
    ...(isMap(seed) && isEncrypted(seed.kubeconfig) && { seed: { ...seed, kubeconfig: ENCRYPTED } }),
    credentials: pendingCredentials(credentials, problems),
  };
  return { ...merged, config, problems };
}

function* topLevelProblems(file: ConfigFile): Generator<Problem> {
  const { top } = partsOf(file);
  for (const key of Object.keys(top).filter((name) => !FILE_KEYS.includes(name))) {
    const remedy = /^(seedbed:|seed$|shoots$|credentials$|extends$|shootDefaults$)/.test(key)
      ? "indent it under config"
      : didYouMean(key, FILE_KEYS);
    yield {
      path: key.startsWith("seedbed:") || isPrintableKey(key, top[key]) ? dotted("", key) : file.path,
      message: `Pulumi ignores this top-level key; ${remedy}`,
      place: placeIn(file, [key]),
    };
  }
  if (Object.keys(top).length === 0)
    yield warning(file.path, "is empty, so deploying it would remove every shoot; see docs/config.md");
  if (top.environment)
    yield warning("environment", "config from Pulumi ESC is not read here; only `pulumi preview` shows its effect");
}

/** An encrypted credential is there, but cannot be validated. */
function pendingCredentials(block: unknown, problems: Problem[]): unknown {
  const oneByOne =
    "is encrypted as a whole, so its keys cannot be seen; set each with `pulumi config set --secret --path credentials.SHOOT.KEY`";
  if (isEncrypted(block)) throw refusal("credentials", oneByOne);
  if (!isMap(block)) return block;
  return mapValues(block, (keys, shoot) => {
    if (isEncrypted(keys)) return "";
    if (!isMap(keys)) return keys;
    return mapValues(keys, (value, key) => {
      if (isEncrypted(value)) return Promise.resolve("");
      const path = dotted("credentials", shoot, key);
      const message = `is in the file in clear; encrypt it with \`pulumi config set --secret --path ${path}\``;
      if (typeof value === "string" && isPrintableKey(shoot, keys) && isPrintableKey(key, value))
        problems.push(warning(path, message));
      return value;
    });
  });
}
