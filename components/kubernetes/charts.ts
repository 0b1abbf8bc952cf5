/** A chart's objects, as previews, policies and `seedbed render` show them. Helm applies the real ones. */
import { createHash } from "node:crypto";
import { isClusterScoped } from "./kinds";

export interface ChartObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly labels?: Readonly<Record<string, string>>;
    readonly annotations?: Readonly<Record<string, string>>;
  };
  readonly [field: string]: unknown;
}

/** In their resources' names: of a user's charts, and of those that Seedbed's addons bring. */
export const CHART_FOLDERS = { own: "charts", addon: "addon-charts" } as const;

export const HIDDEN = "<secret>";

export const hookOf = ({ metadata }: Partial<ChartObject>) => metadata?.annotations?.["helm.sh/hook"];

/** Helm leaves it in the cluster when it leaves the chart. */
export const outlivesChart = (object: Partial<ChartObject>) =>
  hookOf(object) !== undefined || object.metadata?.annotations?.["helm.sh/resource-policy"] === "keep";

export function withoutSecrets<Manifest extends Readonly<Record<string, unknown>>>(object: Manifest): Manifest {
  if (object.kind !== "Secret") return object;
  const hide = (data: unknown) =>
    data ? Object.fromEntries(Object.keys(data).map((key) => [key, HIDDEN])) : undefined;
  return { ...object, data: hide(object.data), stringData: hide(object.stringData) };
}

/** A schema can have a megabyte, and the state would hold it three times. */
function withoutSchemas(object: ChartObject): ChartObject {
  if (object.kind !== "CustomResourceDefinition") return object;
  const spec = object.spec as { versions?: { schema?: object }[] };
  const versions = spec.versions?.map(({ schema, ...version }) => ({
    ...version,
    schema: `sha256:${createHash("sha256")
      .update(JSON.stringify(schema ?? {}))
      .digest("hex")}`,
  }));
  return { ...object, spec: { ...spec, versions } };
}

/** What a template has printed, without empty documents and lists. An object with no namespace goes to the release's. */
export function objectsIn(documents: readonly unknown[], namespace: string): ChartObject[] {
  return (documents as (Partial<ChartObject> | null)[]).flatMap((document) => {
    if (Array.isArray(document?.items)) return objectsIn(document.items, namespace);
    if (!document?.kind || !document.apiVersion || !document.metadata?.name) return [];
    const { metadata, ...object } = document as ChartObject;
    return {
      ...object,
      metadata: {
        ...metadata,
        namespace: isClusterScoped(object as ChartObject) ? undefined : metadata.namespace || namespace,
      },
    } as ChartObject;
  });
}

/** By the ends of their resources' names, which are stored. */
export function shownObjects(
  documents: readonly unknown[],
  release: { namespace: string; hooks: boolean },
): Record<string, ChartObject> {
  const runs = (hook?: string) => hook === undefined || (release.hooks && !/^test/.test(hook));
  const shown = objectsIn(documents, release.namespace).filter((object) => runs(hookOf(object)));
  return Object.fromEntries(
    shown.map((object) => {
      const { apiVersion, kind, metadata } = object;
      const type = [kind.toLowerCase(), ...apiVersion.split("/").slice(0, -1)].join(".");
      // The engine takes no null, and Kubernetes drops it.
      const json = JSON.stringify(withoutSchemas(withoutSecrets(object)), (_, value: unknown) => value ?? undefined);
      return [
        [type, metadata.namespace, metadata.name].filter(Boolean).join("/").replaceAll("::", ":"),
        JSON.parse(json) as ChartObject,
      ];
    }),
  );
}
