/**
 * The record of each short-lived credential, in the shoot itself. A certificate cannot be revoked, so each has a group
 * of its own, whose bindings are copies of its role's. Deleting those takes all its rights away.
 */
import { randomBytes } from "node:crypto";
import type { V1ClusterRoleBinding, V1RoleBinding } from "@kubernetes/client-node";
import { CREDENTIAL_GROUP } from "../agent/settings";
import { CREDENTIAL_LABEL as LABEL, ROLES } from "../components/kubernetes/names";
import type { KubeApi } from "../components/runtime/api";

const RECORD = "seedbed.io/record";

export interface Credential {
  readonly id: string;
  /** The person that it is for, and the local user who made it. */
  readonly user: string;
  readonly madeBy: string;
  readonly role: keyof typeof ROLES;
  readonly expires: string;
}

export type Binding = (V1RoleBinding | V1ClusterRoleBinding) & { readonly kind: "RoleBinding" | "ClusterRoleBinding" };

export async function bindingsIn(api: KubeApi): Promise<Binding[]> {
  const kinds = ["ClusterRoleBinding", "RoleBinding"] as const;
  return (await Promise.all(kinds.map(async (kind) => (await api.list(kind)).map((one) => ({ ...one, kind }))))).flat();
}

export const credentialOf = ({ metadata }: Binding): string | undefined => metadata?.labels?.[LABEL];

/** Returns the group that its certificate must have. The record comes first, so that no binding is ever without one. */
export async function record(api: KubeApi, wanted: Omit<Credential, "id">): Promise<Credential & { group: string }> {
  const id = randomBytes(5).toString("hex");
  const [group, labels] = [CREDENTIAL_GROUP + id, { [LABEL]: id }];
  const annotations = { [RECORD]: JSON.stringify({ id, ...wanted }) };
  await api.create("ClusterRole", { metadata: { name: group, labels, annotations } });
  const isOfRole = ({ subjects = [] }: Binding) =>
    subjects.some(({ kind, name }) => kind === "Group" && name === ROLES[wanted.role].group);
  for (const { kind, metadata: { name = "", namespace, uid = "" } = {}, roleRef } of (await bindingsIn(api)).filter(
    isOfRole,
  )) {
    // A right that the role loses goes from its credentials too.
    const ownerReferences = [{ apiVersion: "rbac.authorization.k8s.io/v1", kind, name, uid }];
    const metadata = { generateName: `${group}-`, namespace, labels, ownerReferences };
    await api.create(kind, { metadata, roleRef, subjects: [{ kind: "Group", name: group }] });
  }
  return { id, group, ...wanted };
}

export async function recorded(api: KubeApi): Promise<Credential[]> {
  const roles = await api.list("ClusterRole");
  return roles.flatMap(({ metadata }) =>
    metadata?.labels?.[LABEL] && metadata.annotations?.[RECORD]
      ? (JSON.parse(metadata.annotations[RECORD]) as Credential)
      : [],
  );
}

export const isValid = ({ expires }: Credential, now: number): boolean => Date.parse(expires) > now;
