/** By the first pattern that a pod's reason or log matches. */
const CAUSES: readonly (readonly [RegExp, string])[] = [
  [
    /ErrImage|ImagePull|InvalidImageName/,
    "its image cannot be pulled; check the version, `images`, `seed.imageRegistry` and the pull secrets",
  ],
  [
    /(exceeded|failed) quota/,
    "a ResourceQuota in its namespace does not admit it; raise or remove the quota, or set requests and limits under `resources`",
  ],
  [
    /(usage|request ratio) per (Container|Pod)|must be less than or equal to \S+ limit/,
    "a LimitRange in its namespace does not admit it; loosen that, or set requests and limits under `resources`",
  ],
  [
    /violates PodSecurity/,
    "Pod Security refuses it, as when a webhook of the seed adds a container; exempt the namespace from that webhook",
  ],
  [/denied (the )?request/, "an admission policy of the seed refuses it; exempt the namespace from that policy"],
  [/ran out of memory/, "its memory limit is too low; raise it under `resources`"],
  [
    /unknown (shorthand )?flag|flag provided but not defined|invalid argument .* for .* flag/,
    "it rejects a flag; check `extraArgs`",
  ],
  [/unrecognized feature gate|feature is locked/, "it rejects a feature gate; check `featureGates`"],
  [/certificate has expired/, "a certificate has expired; run `pulumi up` to renew it"],
  [/database space exceeded|NOSPACE/, "etcd has reached its quota; raise `etcd.quota`"],
  [/no space left on device/, "its volume is full; raise `etcd.storage`"],
  [
    /PersistentVolumeClaim|volume node affinity/i,
    "its volume is not available; check `etcd.storageClass` and the seed's storage",
  ],
  [
    /Insufficient (cpu|memory)|Too many pods/,
    "no node has room for it; add nodes, or lower its requests under `resources`",
  ],
  [/untolerated taint|node affinity\/selector/, "no node that it may use has room; check `placement` and `seed.zones`"],
  [/topology spread|affinity/, "too few nodes or zones can take its replicas; add some, or check `seed.zones`"],
  [/no PriorityClass/, "the seed lacks the priority classes; deploy the stack that has `seed.system.enabled: true`"],
  [
    /(secret|configmap) .*not found|CreateContainerConfigError/i,
    "something that it mounts is gone; run `pulumi up --refresh`",
  ],
  [/:2379|etcd-client|etcd failed/, "it cannot reach etcd; fix etcd first"],
  [/kube-apiserver:\d+.*(refused|timeout|no route)/, "it cannot reach the API server; fix that first"],
];

export function likelyCause(reason: string, log: readonly string[]): string | undefined {
  const evidence = [reason, ...log].join("\n");
  return CAUSES.find(([pattern]) => pattern.test(evidence))?.[1];
}
