import * as pulumi from "@pulumi/pulumi";
import { isAbsolute, normalize } from "node:path";
import { checksumOfFiles } from "../../spec/chart-files";
import type { ChartSpec } from "../../spec/optional-addons-own";
import { referencesIn, resolveReferences } from "../../spec/references";
import { isMap, withoutNulls } from "../../spec/values";
import type { ChartArgs } from "../helm";
import type { AddonContext } from "./scope";

type Values = Readonly<Record<string, unknown>>;

export function chartArgs(entry: ChartSpec, { credentials, version, hibernated }: AddonContext): ChartArgs {
  const { name, namespace, hooks, secretValues } = entry;
  const secrets = Object.entries(secretValues);
  const valuesWith = (secretOf: (key: string) => unknown) =>
    secrets.reduce(
      (all, [place, key]) => withValue(all, place.split("."), secretOf(key)),
      // A null removes a chart's default, except in a list, where it can crash the provider.
      resolveReferences(withoutNulls(entry.values, "kept"), secretOf) as Values,
    );
  const merged = valuesWith((key) => credentials[key]);
  // Secret as a whole: the provider loses track of a nested secret in a map that has `kind: Secret`.
  const values =
    secrets.length + referencesIn(entry.values).length > 0
      ? { values: pulumi.secret(merged), shownValues: valuesWith((key) => `seedbed-placeholder-for-credential-${key}`) }
      : { values: merged };
  const cluster = { version, hibernated };
  return { name, namespace, hooks, cluster, isOwn: true, createNamespace: true, source: sourceOf(entry), ...values };
}

function sourceOf({ name, chart = name, repository = "", version = "", path }: ChartSpec): ChartArgs["source"] {
  if (path === undefined) return { repository, chart, version };
  // Kept relative, so that another checkout shows no change. The dot stops Helm from taking it for a repository's name.
  return { path: isAbsolute(path) ? path : `./${normalize(path)}`, checksum: checksumOfFiles(path) };
}

function withValue(values: Values, [key = "", ...rest]: string[], value: unknown): Values {
  const inner = values[key];
  return { ...values, [key]: rest.length === 0 ? value : withValue(isMap(inner) ? inner : {}, rest, value) };
}
