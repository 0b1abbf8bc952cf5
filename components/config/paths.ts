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

/**
 * Makes a layer's paths start at the working folder, and a profile's `seed.kubeconfig` at `kubeconfigFolder`, where the
 * stack's own does. They stay relative, since the state records them and another machine may make the next run.
 */
export function withPathsResolved(layer: Layer, kubeconfigFolder?: string): Layer {
  return mapValues(layer, (given, name): Given => {
    if (!given.file) return given;
    const folder = dirname(given.file.path);
    const locate = inPath((path) => join(folder, path));
    const entry: Change = (one) => (isMap(one) && !one.kind ? inKey("file", locate)(one) : one);
    const list: Change = (entries) => (Array.isArray(entries) ? entries.map(entry) : entries);
    const shoot = inKey("addons", (addons) => inKey("manifests", list)(inKey("deferredManifests", list)(addons)));
    const kubeconfig = inPath((path) =>
      !kubeconfigFolder || path.startsWith("~/") ? path : relative(kubeconfigFolder, join(folder, path)),
    );
    const changes = new Map<string, Change>([
      ["shoots", (shoots) => (isMap(shoots) ? mapValues(shoots, shoot) : shoots)],
      ["shootDefaults", shoot],
      ["seed", inKey("kubeconfig", kubeconfig)],
      ["reconcile", inKey("policyConfig", (value) => (value === "production" ? value : locate(value)))],
    ]);
    return { ...given, value: changes.get(name)?.(given.value) ?? given.value };
  });
}
