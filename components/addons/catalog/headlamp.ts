import { splitRegistry } from "../../kubernetes/images";
import { CONTAINER_SECURITY, POD_SECURITY } from "../../kubernetes/pod";
import { SAFE_TO_EVICT } from "../eviction";
import { defineAddon } from "./addon";

const VERSION = "0.45.0";

/** Values are those of charts/headlamp at headlamp-helm-0.45.0. */
export const headlamp = defineAddon({
  key: "headlamp",
  description: "Run Headlamp, a web interface with token login.",
  fields: {},
  namespace: "headlamp",
  images: { headlamp: `ghcr.io/headlamp-k8s/headlamp:v${VERSION}` },
  containers: ["headlamp"],
  chart: {
    release: "headlamp",
    repository: "https://kubernetes-sigs.github.io/headlamp",
    chart: "headlamp",
    version: VERSION,
  },
  values(scope) {
    const { context } = scope;
    const { repository, tag } = scope.imageParts("headlamp");
    const { host, path } = splitRegistry(repository);
    return {
      image: { registry: host, repository: path, tag },
      imagePullSecrets: scope.pullSecrets,
      priorityClassName: context.priorityClassName,
      // The chart adds an emptyDir when the root file system is read-only.
      podAnnotations: { ...context.podAnnotations, ...SAFE_TO_EVICT },
      resources: context.resources?.headlamp ?? { requests: { cpu: "20m", memory: "64Mi" } },
      // The chart would make its account a cluster administrator. Users bring their own tokens.
      clusterRoleBinding: { create: false },
      podSecurityContext: { seccompProfile: POD_SECURITY.seccompProfile },
      securityContext: CONTAINER_SECURITY,
    };
  },
});
