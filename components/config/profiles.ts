/** `seedbed:extends`: files of a stack file's shape, whose settings a stack inherits. */
import { realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { LIMITS, structureProblem } from "../spec/limits";
import { dotted, type Problem, SpecError } from "../spec/problems";
import { descend } from "../spec/references";
import { settingNameOf } from "../spec/stack-config";
import { isMap } from "../spec/values";
import { show } from "../spec/wording";
import { below, type ConfigFile, type Given, isEncrypted, type Layer } from "./file";
import { layerOf, partsOf, placeIn, placeOf, problemAt, readConfigFile, refusal } from "./file";

export interface Profile {
  readonly file: ConfigFile;
  readonly layer: Layer;
}

/**
 * The profiles of a stack, the weakest first. One that is reached twice counts where it comes first, so that it cannot
 * undo what another has built on it. `folder` is where paths start if the file that names them is not known.
 */
export function profilesOf(own: Layer, folder: string): Profile[] {
  const profiles = new Map<string, Profile>();
  const ownFiles = [...new Set(Object.values(own).flatMap(({ file }) => file ?? []))];
  let spent = ownFiles.reduce((sum, { bytes }) => sum + bytes, 0);
  const add = ({ extends: list }: Layer, chain: ReadonlyMap<string, string>) => {
    for (const entry of list ? entriesOf(list) : []) {
      const path = pathOf(entry, folder);
      const identity = realpathSync(path);
      const refuse = (message: string) => refusal("extends", message, placeOf(entry));
      if (chain.has(identity))
        throw refuse(`makes a cycle: ${[...chain.values(), path].join(" extends ")}; remove one of these entries`);
      if (profiles.has(identity)) continue;
      if (profiles.size + chain.size > LIMITS.profiles)
        throw refuse(`leads to more than ${LIMITS.profiles} profiles; merge some`);
      const file = readConfigFile(path, spent);
      spent += file.bytes;
      const layer = profileLayer(file);
      add(layer, new Map([...chain, [identity, path]]));
      profiles.set(identity, { file, layer });
    }
  };
  const first = own.extends?.file?.path ?? folder;
  if (own.extends) add(own, new Map([[realpathSync(first), first]]));
  return [...profiles.values()];
}

function entriesOf(list: Given): Given[] {
  const { value } = list;
  if (value === null || value === undefined) return [];
  if (Array.isArray(value)) return value.map((_, index) => below(list, String(index)));
  throw refusal("extends", `${show(value)} is not a list; put the profiles' paths in [brackets]`, placeOf(list));
}

function pathOf(entry: Given, folder: string): string {
  const { value, file } = entry;
  const refuse = (message: string) => refusal("extends", message, placeOf(entry));
  if (typeof value !== "string" || !/^[^\p{C}]+$/u.test(value))
    throw refuse(`${show(value)} is not a path; write one such as profiles/production.yaml`);
  const path = isAbsolute(value) ? value : join(file ? dirname(file.path) : folder, value);
  try {
    if (statSync(path).isFile()) return path;
  } catch {
    const remedy = `a path starts at the folder of the ${file ? "file that names it" : "project"}`;
    throw refuse(`the profile ${show(value)} does not exist at ${resolve(path)}; ${remedy}`);
  }
  throw refuse(`${show(value)} is not a file; name each profile's file`);
}

function profileLayer(file: ConfigFile): Layer {
  const layer = layerOf(file);
  const excess = structureProblem(file.path, file.value);
  const problems = excess ? [excess] : [...faultsOf(file, layer)];
  if (problems.length > 0) throw new SpecError(problems);
  return layer;
}

function* faultsOf(file: ConfigFile, layer: Layer): Generator<Problem> {
  const { top, config } = partsOf(file);
  const at = (keys: readonly string[], message: string) => ({ path: placeIn(file, keys), message });
  if (Object.keys(config).length === 0 && Object.keys(top).every((key) => key === "config"))
    yield at([], "is an empty profile; fill it, or take it out of seedbed:extends");
  for (const key of Object.keys(top).filter((name) => name !== "config"))
    yield at([key], "a profile has only `config:` at its top; indent settings under it, and leave the rest to stacks");
  for (const key of Object.keys(config).filter((name) => settingNameOf(name) === undefined))
    yield at(["config", key], "Pulumi reads no profile, so this key would do nothing; move it to the stack's file");
  const remedy = "cannot be in a profile, which stacks share; set it in each stack with `pulumi config set --secret`";
  for (const [name, given] of Object.entries(layer)) {
    if (name === "credentials") yield problemAt(given, name, `a credential ${remedy}`);
    for (const [keys, value] of name === "credentials" ? [] : descend(given.value)) {
      const refuse = (message: string) => problemAt(keys.reduce(below, given), dotted("", name, ...keys), message);
      if (isEncrypted(value))
        yield refuse(
          `a secret or credential ${remedy}${name === "seed" ? "" : ", and write {fromCredentials: KEY} here"}`,
        );
      const data = isMap(value) && value.kind === "Secret" ? [value.data, value.stringData].filter(isMap) : [];
      if (data.flatMap(Object.values).some((one) => typeof one === "string"))
        yield refuse(`a Secret's value is a credential, and ${remedy}, and write {fromCredentials: KEY} here`);
    }
  }
  const { seed } = layer;
  if (seed && isMap(seed.value) && /[\n{]/.test(String(seed.value.kubeconfig)) && !isMap(seed.value.kubeconfig))
    yield problemAt(
      below(seed, "kubeconfig"),
      "seed.kubeconfig",
      `a kubeconfig's content is a credential, and ${remedy}`,
    );
}
