import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { Component } from "./component";

export type Rule = k8s.types.input.rbac.v1.PolicyRule;
export type Subject = k8s.types.input.rbac.v1.Subject;

const apiGroup = "rbac.authorization.k8s.io";

export const user = (name: string): Subject => ({ kind: "User", apiGroup, name });
export const group = (name: string): Subject => ({ kind: "Group", apiGroup, name });
export const serviceAccount = (name: string, namespace = "kube-system"): Subject => ({
  kind: "ServiceAccount",
  name,
  namespace,
});

export function rule(inGroup: string, resources: string[], verbs: string[], resourceNames?: string[]): Rule {
  return { apiGroups: [inGroup], resources, verbs, resourceNames };
}

export interface Binding {
  readonly name: string;
  /** Without one, the grant is cluster-wide. */
  readonly namespace?: string;
  readonly subjects: Subject[];
}

/** Binds a role that already exists. */
export function bindRole(
  scope: Component,
  { name, namespace, subjects }: Binding,
  role: { kind: "Role" | "ClusterRole"; name: string },
  opts?: pulumi.CustomResourceOptions,
): pulumi.CustomResource {
  const args = { metadata: { name, namespace }, roleRef: { apiGroup, ...role }, subjects };
  return namespace
    ? scope.add(k8s.rbac.v1.RoleBinding, args, opts)
    : scope.add(k8s.rbac.v1.ClusterRoleBinding, args, opts);
}

/** Creates a role and its binding, both under one name. */
export function grant(
  scope: Component,
  binding: Binding,
  rules: Rule[],
  opts?: pulumi.CustomResourceOptions,
): pulumi.CustomResource[] {
  const { name, namespace } = binding;
  const args = { metadata: { name, namespace }, rules };
  const role = namespace ? scope.add(k8s.rbac.v1.Role, args, opts) : scope.add(k8s.rbac.v1.ClusterRole, args, opts);
  return [role, bindRole(scope, binding, { kind: namespace ? "Role" : "ClusterRole", name }, opts)];
}

/** Its token is mounted only into pods that ask for it. */
export function addServiceAccount(
  scope: Component,
  name: string,
  opts?: pulumi.CustomResourceOptions,
): pulumi.Resource {
  return scope.add(
    k8s.core.v1.ServiceAccount,
    { metadata: { name, namespace: scope.namespace }, automountServiceAccountToken: false },
    opts,
  );
}
