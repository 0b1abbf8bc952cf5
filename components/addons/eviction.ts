/**
 * The autoscaler keeps any node with a pod that has an emptyDir, unless the pod carries this. An addon keeps nothing there that
 * a new pod could not make again. DaemonSets need no mark, and a Job holds its node only until it is done.
 */
export const SAFE_TO_EVICT = { "cluster-autoscaler.kubernetes.io/safe-to-evict": "true" } as const;
