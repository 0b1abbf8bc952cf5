/** Where an API server keeps an object in etcd: `/registry/[GROUP/]FOLDER/[NAMESPACE/]NAME`. */
import type { Served } from "../../components/runtime/discovery";
import { OBJECTS } from "../keys";

export const DEFINITION_KEYS = `${OBJECTS}apiextensions.k8s.io/customresourcedefinitions/`;

/** The kinds of Kubernetes whose folder is not their plural. */
const FOLDERS: Readonly<Record<string, string>> = {
  nodes: "minions",
  replicationcontrollers: "controllers",
  services: "services/specs",
  endpoints: "services/endpoints",
  ingresses: "ingress",
};

/** Custom kinds are below their group, and so are CRDs and APIServices. Discovery does not tell which a kind is. */
export function foldersOf({ group, plural }: Served): string[] {
  const isOwn = !group.includes(".") || group.endsWith(".k8s.io");
  return [...(group.includes(".") ? [`${group}/${plural}`] : []), ...(isOwn ? [FOLDERS[plural] ?? plural] : [])];
}

export interface Place {
  readonly folder: string;
  readonly namespace?: string;
  readonly name: string;
}

/** Undefined for a key that is no object's. */
export function placeOf(key: string): Place | undefined {
  if (!key.startsWith(OBJECTS)) return undefined;
  const parts = key.slice(OBJECTS.length).split("/");
  const folder = parts.splice(0, parts[0]?.includes(".") || parts[0] === "services" ? 2 : 1).join("/");
  const [name, namespace] = parts.reverse();
  return name ? { folder, namespace, name } : undefined;
}

export const keyOf = ({ folder, namespace, name }: Place) =>
  OBJECTS + [folder, ...(namespace ? [namespace] : []), name].join("/");
