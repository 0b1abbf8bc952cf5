/** The writes that are no Kubernetes object. Their names are in users' states and policy settings. */
export const OPERATIONS = [
  "restore",
  "resume",
  "check-bucket",
  "snapshot",
  "replace-stuck-pods",
  "apply-quota",
  "rewrite-secrets",
  "encrypt-resources",
  "resize-pool",
  "stop-disk-users",
  "remove-machines",
  "remove-pools",
  "hibernate",
  "release-leases",
  "rotate-keys",
  "unbind-editors",
] as const;

export type OperationName = (typeof OPERATIONS)[number];
