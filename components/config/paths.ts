/** A relative path starts at the folder of the file that names it. */
import { dirname, isAbsolute, join, relative } from "node:path";
import { isMap, mapValues } from "../spec/values";
import type { Given, Layer } from "./file";

type Change = (value: unknown) => unknown;

const inKey =
  (key: string, change: Change): Change =>
  (value) =>
    isMap(value) && key in value ? { ...value, [key]: change(value[key]) } : value;

const inPath =
  (change: (path: string) => string): Change =>
  (value) =>
    typeof value === "string" && value && !isAbsolute(value) ? change(value) : value;

/** By top-level key. */
function inManifestFiles(change: Change): Map<string, Change> {
  const entry: Change = (one) => (isMap(one) && !one.kind ? inKey("file", change)(one) : one);
  const list: Change = (entries) => (Array.isArray(entries) ? entries.map(entry) : entries);
  const shoot = inKey("addons", (addons) => inKey("manifests", list)(inKey("deferredManifests", list)(addons)));
  return new Map([
    ["shoots", (shoots) => (isMap(shoots) ? mapValues(shoots, shoot) : shoots)],
    ["shootDefaults", shoot],
  ]);
}

/** Whether a run reads a file by a relative path in this top-level key's value. */
export function namesRelativeFile(name: string, value: unknown): boolean {
  const paths: string[] = [];
  inManifestFiles(inPath((path) => (paths.push(path), path))).get(name)?.(value);
  return paths.length > 0;
}

/**
 * Makes a layer's paths start at the working folder, and a profile's `seed.kubeconfig` at `kubeconfigFolder`, where the
 * stack's own does. They stay relative, since the state records them and another machine may make the next run.
 */
export function withPathsResolved(layer: Layer, kubeconfigFolder?: string): Layer {
  return mapValues(layer, (given, name): Given => {
    if (!given.file) return given;
    const folder = dirname(given.file.path);
    const locate = inPath((path) => join(folder, path));
    const kubeconfig = inPath((path) =>
      !kubeconfigFolder || path.startsWith("~/") ? path : relative(kubeconfigFolder, join(folder, path)),
    );
    const changes = new Map<string, Change>([
      ...inManifestFiles(locate),
      ["seed", inKey("kubeconfig", kubeconfig)],
      ["reconcile", inKey("policyConfig", (value) => (value === "production" ? value : locate(value)))],
    ]);
    return { ...given, value: changes.get(name)?.(given.value) ?? given.value };
  });
}
