import { withoutSecrets } from "../components/kubernetes/charts";
import { isChartObject } from "../components/kubernetes/effects";
import { sortedEntries } from "../components/kubernetes/flags";
import { isMap, mapValues } from "../components/spec/values";
import type { ChartInputs } from "../policy/resource";
import type { Captured } from "./capture";

/** A Kubernetes object, or a `HelmChart` with its `repository`, `chart`, `version` and `values`. */
export interface RenderedObject {
  readonly apiVersion?: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string; readonly [field: string]: unknown };
  readonly [field: string]: unknown;
}

const CHART_TYPES = ["kubernetes:helm.sh/v4:Chart", "kubernetes:helm.sh/v3:Release"];
/** Others need these to exist. */
const FIRST_KINDS = ["Namespace", "CustomResourceDefinition", "PriorityClass"];
const FIRST_FIELDS = ["apiVersion", "kind", "metadata", "name"];

/** One cluster's objects, each once, in an order and with bytes that depend on nothing but the config. */
export function objectsOf(resources: readonly Captured[]): RenderedObject[] {
  const byIdentity = new Map<string, RenderedObject>();
  // Resources register as their inputs resolve, so patches of one object are merged in the order of their names.
  for (const resource of [...resources].sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const object = CHART_TYPES.includes(resource.type)
      ? chartOf(resource)
      : ((isChartObject(resource) ? resource.inputs.input : resource.inputs) as RenderedObject);
    const identity = identityOf(object);
    byIdentity.set(identity, merge(byIdentity.get(identity), object) as RenderedObject);
  }
  return sortedEntries(Object.fromEntries(byIdentity)).map(
    ([, object]) => tidy(withoutSecrets(object)) as RenderedObject,
  );
}

function chartOf({ name: resourceName, inputs }: Captured): RenderedObject {
  const { name = resourceName, namespace, chart = "", version, values = {}, repositoryOpts } = inputs as ChartInputs;
  // An OCI reference carries its repository.
  const [, registry, inRegistry] = /^(oci:\/\/.+)\/([^/]+)$/.exec(chart) ?? [];
  const repository = repositoryOpts?.repo ?? registry;
  return { kind: "HelmChart", metadata: { name, namespace }, repository, chart: inRegistry ?? chart, version, values };
}

function identityOf({ apiVersion = "", kind, metadata: { namespace = "", name } }: RenderedObject): string {
  const rank = FIRST_KINDS.includes(kind) ? FIRST_KINDS.indexOf(kind) : FIRST_KINDS.length;
  return [rank, namespace, kind, name, apiVersion].join(" ");
}

function merge(base: unknown, patch: unknown): unknown {
  if (!isMap(base) || !isMap(patch)) return patch;
  return { ...base, ...mapValues(patch, (value, key) => merge(base[key], value)) };
}

/** Sorts the fields, and hides checksums: offline they are those of placeholders, and would match no real one. */
function tidy(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(tidy);
  if (!isMap(value)) return value;
  const rank = ([key]: [string, unknown]) => (FIRST_FIELDS.includes(key) ? 0 : 1);
  const fields = sortedEntries(value).filter(([, inner]) => inner !== undefined);
  const ordered = Object.fromEntries(fields.sort((a, b) => rank(a) - rank(b)));
  return mapValues(ordered, (inner, key) => (key.startsWith("checksum/") ? "<checksum>" : tidy(inner)));
}
