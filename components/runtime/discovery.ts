/** Objects of any kind, as a cluster's own discovery names them. */
import type {
  V1APIGroupList,
  V1APIResourceList,
  V1CustomResourceDefinition,
  V1ObjectMeta,
} from "@kubernetes/client-node";
import { type Ref, rootOf } from "../kubernetes/resources";
import type { Rest } from "./rest";

export const DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

export type Reader = Pick<Rest, "get" | "each">;

/** One version of a kind whose objects are stored. */
export interface Served {
  readonly group: string;
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  readonly shortNames?: readonly string[];
}

export interface AnyObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: V1ObjectMeta & { readonly name: string };
  readonly [field: string]: unknown;
}

/** As kubectl takes it: `deployments.apps`. */
export const resourceOf = ({ plural, group }: Pick<Served, "plural" | "group">) =>
  group ? `${plural}.${group}` : plural;

/** The preferred versions first. An aggregated API that does not answer is left out. */
export async function discoverAll(rest: Reader): Promise<Served[]> {
  const { groups = [] } = (await rest.get<V1APIGroupList>("/apis")) ?? {};
  const versions = ["v1", ...groups.flatMap((group) => group.versions.map(({ groupVersion }) => groupVersion))];
  const lists = versions.map(async (apiVersion) => {
    const group = apiVersion.split("/").at(-2) ?? "";
    const list = await rest.get<V1APIResourceList>(rootOf(apiVersion)).catch((error: unknown) => {
      if (!group) throw error;
    });
    return (list?.resources ?? [])
      .filter(({ name, verbs }) => !name.includes("/") && verbs.includes("list") && verbs.includes("create"))
      .map(({ name, kind, namespaced, shortNames }) => ({
        group,
        apiVersion,
        kind,
        plural: name,
        namespaced,
        shortNames,
      }));
  });
  return (await Promise.all(lists)).flat();
}

/** Each kind once, in its preferred version. */
export function preferred(all: readonly Served[]): Served[] {
  const first = new Map<string, Served>();
  for (const served of all) if (!first.has(resourceOf(served))) first.set(resourceOf(served), served);
  return [...first.values()];
}

/** Custom kinds come after the others, each first in its stored version, since that needs no conversion webhook. */
export function storedFirst(all: readonly Served[], definitions: readonly V1CustomResourceDefinition[]): Served[] {
  const stored = new Map(
    definitions.map(({ metadata, spec }) => [metadata?.name, spec.versions.find((one) => one.storage)?.name]),
  );
  const rank = (served: Served) => {
    const version = stored.get(resourceOf(served));
    return version === undefined ? 0 : served.apiVersion === `${served.group}/${version}` ? 1 : 2;
  };
  return all.toSorted((a, b) => rank(a) - rank(b));
}

/** Whether a word names the kind as it would for kubectl: `deploy`, `Deployment` or `deployments.apps`. */
export function isCalled({ kind, plural, shortNames = [], group }: Served, word: string): boolean {
  const [name = "", ...rest] = word.toLowerCase().split(".");
  return (
    [kind.toLowerCase(), plural, ...shortNames].includes(name) &&
    `${group}.`.startsWith(rest.map((part) => `${part}.`).join(""))
  );
}

/** Of the collection, if there is no name. */
export function pathOf({ apiVersion, plural, namespaced }: Served, { namespace, name }: Ref = {}): string {
  const parts = [...(namespaced && namespace ? ["namespaces", namespace] : []), plural, ...(name ? [name] : [])];
  return [rootOf(apiVersion), ...parts.map(encodeURIComponent)].join("/");
}

/** A list's items lack their kind. */
export async function* objectsOf(rest: Reader, served: Served, namespace?: string): AsyncGenerator<AnyObject> {
  const { apiVersion, kind } = served;
  for await (const item of rest.each<AnyObject>(pathOf(served, { namespace }))) yield { ...item, apiVersion, kind };
}

/** As `Deployment shop/web`. */
export function describe({ kind, metadata: { namespace, name } }: Pick<AnyObject, "kind" | "metadata">): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}
