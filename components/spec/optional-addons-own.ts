import { existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import valid from "semver/functions/valid";
import { z } from "zod";
import { dnsLabel, stringMap, text } from "./fields";
import type { Problem } from "./problems";
import { show } from "./wording";

const LONGEST_RELEASE_NAME = 53;
const API_VERSION = /^([a-z0-9][a-z0-9.-]*\/)?v\d+((alpha|beta)\d+)?$/;

export const chartRepository = z
  .string()
  .refine((value) => /^(https?|oci):\/\/[^\s@?#]+$/.test(value) && URL.canParse(value), {
    error: ({ input }) =>
      `${show(input)} is not a chart repository; write an https:// or oci:// URL, with no user or password`,
  });

const chart = z.strictObject({
  name: dnsLabel.max(LONGEST_RELEASE_NAME).describe("The release's name. A new name uninstalls the old release."),
  namespace: dnsLabel
    .default("default")
    .describe("The release's namespace. It is created if it is missing, and never deleted."),
  repository: chartRepository.optional().describe("`https://…` or `oci://…`, without the chart's name."),
  chart: text(
    (value) => /^\w[\w.-]*$/.test(value),
    "is not a chart's name; write one such as podinfo, and put the rest in `repository`",
  )
    .optional()
    .describe("The chart's name in the repository. Default: `name`."),
  version: text((value) => valid(value) !== null, 'is not one exact version; write one such as "6.9.2"')
    .optional()
    .describe("The chart's exact version. Required with `repository`."),
  path: z
    .string()
    .min(1)
    .optional()
    .describe("In place of `repository`: a chart's folder or archive, from the project's folder."),
  values: z.record(z.string(), z.unknown()).default({}).describe("The chart's values."),
  secretValues: stringMap
    .default({})
    .describe(
      "Values that stay secret. Each dotted path, such as `auth.password`, names a key of the shoot's credentials.",
    ),
  hooks: z
    .boolean()
    .default(true)
    .describe("Run the chart's install and upgrade hooks. One that starts a pod needs a node."),
});

const manifest = z.looseObject({
  apiVersion: text(
    (value) => API_VERSION.test(value),
    "is not an API version; write one such as v1 or apps/v1",
  ).describe("The object's API version."),
  kind: text(
    (value) => /^[A-Z][A-Za-z0-9]*$/.test(value) && value !== "List",
    "is not the kind of one object; write one such as ConfigMap",
  ).describe("The object's kind."),
  metadata: z.looseObject({
    name: text(
      (value) => /^[^\s/%]+$/.test(value),
      "is not an object's name; use no spaces, slashes or percent signs",
    ).describe("The object's name."),
    namespace: dnsLabel.optional().describe("The object's namespace, if its kind has one. Default: `default`."),
    labels: stringMap.optional().describe("The object's labels."),
    annotations: stringMap.optional().describe("The object's annotations."),
  }),
});

export const ownAddonFields = {
  charts: z.array(chart).default([]).describe("Your own Helm charts, installed in this order."),
  manifests: z
    .array(manifest)
    .default([])
    .describe("Your own objects. Namespaces and CRDs are applied before `charts`, the rest after them."),
  deferredManifests: z
    .array(manifest)
    .default([])
    .describe(
      "Your own objects that need a running webhook or operator. A Job in the shoot retries until they are accepted.",
    ),
};

export type ChartSpec = z.output<typeof chart>;
export type Manifest = z.output<typeof manifest>;
type OwnAddons = z.output<z.ZodObject<typeof ownAddonFields>>;

/** Empty for the core group. */
export function groupOf({ apiVersion }: Pick<Manifest, "apiVersion">): string {
  return apiVersion.includes("/") ? (apiVersion.split("/")[0] ?? "") : "";
}

/** The same for every spelling of one object, whatever its API version: `deployment.apps/default/web`. */
export function identityOf(object: Manifest): string {
  const { name, namespace = "default" } = object.metadata;
  return `${[object.kind.toLowerCase(), groupOf(object)].filter(Boolean).join(".")}/${namespace}/${name}`;
}

export interface OwnAddonContext {
  readonly credentials: Readonly<Record<string, unknown>>;
  /** The releases of the addons that are on. */
  readonly releases: readonly string[];
  /** The objects that those addons leave to the Job. */
  readonly deferred: readonly Manifest[];
  readonly workerless: boolean;
}

/** Paths are relative to `addons`. */
export function* ownAddonProblems(addons: OwnAddons, context: OwnAddonContext): Iterable<Problem> {
  const releases = new Set(context.releases);
  for (const [index, entry] of addons.charts.entries()) {
    const message = `"${entry.name}" is the name of another chart of this shoot; choose another`;
    if (releases.has(entry.name)) yield { path: `charts.${index}.name`, message };
    releases.add(entry.name);
    yield* under(`charts.${index}`, [...sourceProblems(entry), ...secretProblems(entry, context)]);
  }
  const message = "needs a node for its Job, and the shoot is workerless; move the objects to `manifests`";
  if (context.workerless && addons.deferredManifests.length > 0) yield { path: "deferredManifests", message };
  const seen = new Set(context.deferred.map(identityOf));
  for (const list of ["manifests", "deferredManifests"] as const) {
    for (const [index, object] of addons[list].entries()) {
      const verdict = judgeManifest(object, list === "deferredManifests", seen);
      if (verdict) yield { path: `${list}.${index}`, ...verdict };
      seen.add(identityOf(object));
    }
  }
}

export function under(prefix: string, problems: readonly Problem[]): Problem[] {
  return problems.map((problem) => ({ ...problem, path: `${prefix}.${problem.path}` }));
}

function* sourceProblems(entry: ChartSpec): Iterable<Problem> {
  const { path, repository, version } = entry;
  if (path === undefined) {
    const message = "is missing; give a repository and a version, or the `path` of a chart on this machine";
    if (!repository) yield { path: "repository", message };
    else if (!version) yield { path: "version", message: 'is missing; pin the chart to one version, such as "6.9.2"' };
    return;
  }
  for (const key of ["repository", "chart", "version"] as const)
    if (entry[key] !== undefined) yield { path: key, message: "has no meaning beside `path`; remove one of the two" };
  const isChart =
    existsSync(path) &&
    (statSync(path).isFile() ? /\.(tgz|tar\.gz)$/.test(path) : existsSync(join(path, "Chart.yaml")));
  const message = `there is no chart at ${resolve(path)}; name a folder with a Chart.yaml, or a .tgz archive`;
  if (!isChart) yield { path: "path", message };
}

function* secretProblems({ secretValues }: ChartSpec, { credentials }: OwnAddonContext): Iterable<Problem> {
  for (const [place, key] of Object.entries(secretValues)) {
    const path = `secretValues.${place}`;
    if (!/^[\w-]+(\.[\w-]+)*$/.test(place))
      yield { path, message: "is not a path through maps; write one such as auth.password" };
    // The key is not quoted: it is where a password gets written by mistake.
    else if (!Object.hasOwn(credentials, key))
      yield { path, message: "names no key of this shoot's credentials; put the secret there, and its key here" };
  }
}

function judgeManifest(object: Manifest, deferred: boolean, seen: Set<string>): Omit<Problem, "path"> | undefined {
  const { kind, metadata } = object;
  if (kind.endsWith("List") && "items" in object)
    return { message: `a ${kind} is not one object; list its items one by one` };
  if (seen.has(identityOf(object)))
    return { message: `${kind} ${metadata.name} is already among this shoot's addons; keep one of the two` };
  if (!identityOf(object).startsWith("secret/")) return undefined;
  if (deferred) return { message: "is a Secret, and deferred objects are kept in a ConfigMap; move it to `manifests`" };
  const message =
    "is a Secret in plain config; keep the stack file private, or pass the value to a chart with `secretValues`";
  return object.data || object.stringData ? { message, warning: true } : undefined;
}
