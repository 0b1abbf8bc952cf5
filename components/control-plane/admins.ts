import type * as pulumi from "@pulumi/pulumi";
import { ROLES } from "../kubernetes/names";
import { Component } from "../runtime/component";
import { bindRole, group, user } from "../runtime/rbac";
import type { AccessSpec } from "../spec/access";

export interface AdminsArgs {
  readonly access?: AccessSpec;
  readonly hibernated?: boolean;
}

/** The rights of short-lived credentials, and of those whom `access` names. Unlike those of `system:masters`, they can be taken away. */
export class Admins extends Component {
  constructor(name: string, { access = {}, hibernated }: AdminsArgs, opts?: pulumi.ComponentResourceOptions) {
    super("Admins", name, "kube-system", opts);
    for (const { holders, group: own, clusterRole } of Object.values(ROLES)) {
      // A shoot may have fallen asleep before it had these, and nothing can be created in it. They leave the state, and stay.
      const retainOnDelete = holders !== "admins" || undefined;
      if (hibernated && retainOnDelete) continue;
      const { groups = [], users = [] } = access[holders] ?? {};
      const subjects = [...[...new Set([own, ...groups])].map(group), ...users.map(user)];
      bindRole(this, { name: own, subjects }, { kind: "ClusterRole", name: clusterRole }, { retainOnDelete });
    }
  }
}
