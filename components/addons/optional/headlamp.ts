import type * as pulumi from "@pulumi/pulumi";
import { imageFor } from "../../kubernetes/images";
import { HEADLAMP_VERSION } from "../../kubernetes/images/optional-addons";
import { CONTAINER_SECURITY, POD_SECURITY } from "../../kubernetes/pod";
import { RELEASE_NAMES } from "../../spec/optional-addons";
import { SAFE_TO_EVICT } from "../eviction";
import { addChart, imageParts } from "../helm";
import { type AddonContext, pullSecretsOf } from "./context";

const CHART = {
  repository: "https://kubernetes-sigs.github.io/headlamp",
  chart: "headlamp",
  version: HEADLAMP_VERSION,
};

/** Values are those of charts/headlamp at headlamp-helm-0.45.0. */
export function addHeadlamp(context: AddonContext): pulumi.Resource {
  const { registry, path, tag } = imageParts(imageFor("headlamp", context));
  return addChart(context.component("Headlamp", "headlamp"), {
    name: RELEASE_NAMES.headlamp,
    createNamespace: true,
    source: CHART,
    mirror: context.addons.chartRepository,
    values: {
      image: { registry, repository: path, tag },
      imagePullSecrets: pullSecretsOf(context),
      priorityClassName: context.priorityClassName,
      // The chart adds an emptyDir when the root file system is read-only.
      podAnnotations: { ...context.podAnnotations, ...SAFE_TO_EVICT },
      resources: context.resources?.headlamp ?? { requests: { cpu: "20m", memory: "64Mi" } },
      // The chart would make its account a cluster administrator. Users bring their own tokens.
      clusterRoleBinding: { create: false },
      podSecurityContext: { seccompProfile: POD_SECURITY.seccompProfile },
      securityContext: CONTAINER_SECURITY,
    },
  });
}
