import { Editors } from "../control-plane/editors";
import type { Needs } from "./foundation";

/** Comes after the user's manifests and charts, which make the editors' namespaces and the service accounts in them. */
export function addEditors({ name, spec, sequence, inside }: Needs<"inside">): void {
  if (!spec.hibernated) sequence.step((after) => [new Editors(name, spec.access ?? {}, after, inside(after))]);
}
