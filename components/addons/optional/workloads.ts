import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { type Container, hardenedPod, type Pod } from "../../kubernetes/pod";
import { type Component, NO_WAIT } from "../../runtime/component";
import { addServiceAccount, serviceAccount, type Subject } from "../../runtime/rbac";
import type { AddonContext } from "./context";

const MOST_RETRIES = 2 ** 31 - 1;

/** Creates a ServiceAccount, and returns it as the subject of grants. */
export function addAccount(scope: Component, name: string, opts?: pulumi.CustomResourceOptions): Subject {
  addServiceAccount(scope, name, opts);
  return serviceAccount(name, scope.namespace);
}

/** The fields of a pod that calls the API as this account. */
export function asAccount(name: string): { serviceAccountName: string; automountServiceAccountToken: true } {
  return { serviceAccountName: name, automountServiceAccountToken: true };
}

export function addonPod(context: AddonContext, pod: Pod): k8s.types.input.core.v1.PodTemplateSpec {
  return hardenedPod(context, { ...pod, spec: { priorityClassName: context.priorityClassName, ...pod.spec } });
}

/** Not awaited, as the shoot may have no nodes yet. */
export function addAddonDeployment(scope: Component, context: AddonContext, name: string, pod: Pod): void {
  scope.add(k8s.apps.v1.Deployment, {
    metadata: { name, namespace: scope.namespace, labels: pod.labels, annotations: NO_WAIT },
    // No `replicas`: it defaults to one, and then belongs to whoever scales the Deployment.
    spec: { revisionHistoryLimit: 1, selector: { matchLabels: pod.labels }, template: addonPod(context, pod) },
  });
}

/** A Job that waits for a node and repeats until it succeeds, as the ServiceAccount of its own name. It is not awaited. */
export function addPatientJob(
  scope: Component,
  context: AddonContext,
  container: Container,
  opts: pulumi.CustomResourceOptions,
): k8s.batch.v1.Job {
  const { name } = container;
  const labels = { app: name };
  const containers = [{ resources: { requests: { cpu: "10m", memory: "64Mi" } }, ...container }];
  return scope.add(
    k8s.batch.v1.Job,
    {
      metadata: { name, namespace: scope.namespace, labels, annotations: NO_WAIT },
      // It stays when done, or a refresh would take it for lost and run it again.
      spec: {
        backoffLimit: MOST_RETRIES,
        template: addonPod(context, { labels, containers, spec: { ...asAccount(name), restartPolicy: "OnFailure" } }),
      },
    },
    { deleteBeforeReplace: true, ...opts },
  );
}

/** Unlike the shared one it spells out `apiVersion`. Dropping that would show as a change in every stack with these addons. */
export function fromField(name: string, fieldPath: string): k8s.types.input.core.v1.EnvVar {
  return { name, valueFrom: { fieldRef: { apiVersion: "v1", fieldPath } } };
}
