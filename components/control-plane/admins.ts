import type * as pulumi from "@pulumi/pulumi";
import { ADMIN_GROUP } from "../kubernetes/names";
import { Component } from "../runtime/component";
import { bindRole, group } from "../runtime/rbac";

/** The rights of short-lived administrators. Unlike those of `system:masters`, they can be taken away. */
export class Admins extends Component {
  constructor(name: string, opts?: pulumi.ComponentResourceOptions) {
    super("Admins", name, "kube-system", opts);
    bindRole(
      this,
      { name: ADMIN_GROUP, subjects: [group(ADMIN_GROUP)] },
      { kind: "ClusterRole", name: "cluster-admin" },
    );
  }
}
