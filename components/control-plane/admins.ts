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
    const subjectsOf = ({ holders, group: own }: (typeof ROLES)[keyof typeof ROLES]) => {
      const { groups = [], users = [] } = access[holders] ?? {};
      return [...[...new Set([own, ...groups])].map(group), ...users.map(user)];
    };
    const { admin, edit, view } = ROLES;
    bindRole(
      this,
      { name: admin.group, subjects: subjectsOf(admin) },
      { kind: "ClusterRole", name: admin.clusterRole },
    );
    // A shoot may have fallen asleep before it had this, and nothing can be created in it. It leaves the state, and stays.
    if (hibernated) return;
    // `Editors` gives them more, in their own namespaces.
    const subjects = [...subjectsOf(view), ...subjectsOf(edit)];
    bindRole(
      this,
      { name: view.group, subjects },
      { kind: "ClusterRole", name: view.clusterRole },
      { retainOnDelete: true },
    );
  }
}
