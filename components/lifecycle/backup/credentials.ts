import { CREDENTIAL_LABEL } from "../../kubernetes/names";
import type { KubeApi } from "../../runtime/api";
import type { Operation } from "../../runtime/cluster";

/** Deletes the bindings and then the record of one short-lived credential, or of all. */
export async function revoke(api: KubeApi, id?: string): Promise<void> {
  const labels = id === undefined ? undefined : { [CREDENTIAL_LABEL]: id };
  for (const kind of ["ClusterRoleBinding", "RoleBinding", "ClusterRole"] as const)
    for (const { metadata = {} } of await api.list(kind, { labels }))
      if (metadata.labels?.[CREDENTIAL_LABEL]) await api.delete(kind, metadata);
}

/** A backup has the bindings of credentials that were revoked since, and nothing tells them from the others. */
export function revokingCredentials(restores: boolean): Operation {
  return {
    name: "revoke-credentials",
    field: "etcd.restore",
    does: restores && "revokes every short-lived credential",
    run: (api) => revoke(api),
  };
}
