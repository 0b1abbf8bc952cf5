import { CREDENTIAL_LABEL } from "../../kubernetes/names";
import type { Operation } from "../../runtime/cluster";

/** A backup has the bindings of credentials that were revoked since, and nothing tells them from the others. */
export function revokingCredentials(restores: boolean): Operation {
  return {
    name: "revoke-credentials",
    field: "etcd.restore",
    does: restores && "revokes every short-lived credential",
    async run(api) {
      for (const kind of ["ClusterRoleBinding", "RoleBinding", "ClusterRole"] as const)
        for (const { metadata = {} } of await api.list(kind))
          if (metadata.labels?.[CREDENTIAL_LABEL]) await api.delete(kind, metadata);
    },
  };
}
