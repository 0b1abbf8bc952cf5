import * as pulumi from "@pulumi/pulumi";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { isAbsolute, join, normalize, sep } from "node:path";
import type { Component } from "../../runtime/component";
import type { ChartSpec } from "../../spec/optional-addons-own";
import { isMap } from "../../spec/values";
import { addChart, type LocalChart, type PinnedChart } from "../helm";
import type { AddonContext } from "./scope";

type Values = Readonly<Record<string, unknown>>;

/** Installs the user's charts one after the other, and returns what comes before anything that needs them all. */
export function addOwnCharts(scope: Component, context: AddonContext, after: pulumi.Resource[]): pulumi.Resource[] {
  return context.addons.charts.reduce((earlier, entry) => {
    const { name, namespace, hooks } = entry;
    const args = {
      name,
      namespace,
      hooks,
      createNamespace: true,
      source: sourceOf(entry),
      values: valuesOf(entry, context.credentials),
    };
    return [addChart(scope, args, { dependsOn: earlier })];
  }, after);
}

function sourceOf({ name, chart = name, repository = "", version = "", path }: ChartSpec): PinnedChart | LocalChart {
  if (path === undefined) return { repository, chart, version };
  // Kept relative, so that another checkout shows no change. The dot stops Helm from taking it for a repository's name.
  return { path: isAbsolute(path) ? path : `./${normalize(path)}`, checksum: checksumOfFiles(path) };
}

export function checksumOfFiles(path: string): string {
  const entries = statSync(path).isFile() ? [""] : readdirSync(path, { recursive: true, encoding: "utf8" });
  const hash = createHash("sha256");
  for (const entry of entries
    .map((name) => name.replaceAll(sep, "/"))
    .filter((name) => !/(^|\/)\.git(\/|$)/.test(name))
    .sort()) {
    const file = join(path, entry);
    if (statSync(file, { throwIfNoEntry: false })?.isFile())
      hash.update(`${entry}\0`).update(readFileSync(file)).update("\0");
  }
  return hash.digest("hex");
}

function valuesOf(
  { values, secretValues }: ChartSpec,
  credentials: AddonContext["credentials"],
): pulumi.Input<pulumi.Inputs> {
  const secrets = Object.entries(secretValues);
  if (secrets.length === 0) return values;
  // Secret as a whole: the provider loses track of a nested secret in a map that has `kind: Secret`.
  return pulumi.secret(
    secrets.reduce((merged, [place, key]) => withValue(merged, place.split("."), credentials[key]), values),
  );
}

function withValue(values: Values, [key = "", ...rest]: string[], value: unknown): Values {
  const inner = values[key];
  return { ...values, [key]: rest.length === 0 ? value : withValue(isMap(inner) ? inner : {}, rest, value) };
}
