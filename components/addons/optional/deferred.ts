import type * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { imageFor } from "../../kubernetes/images";
import { pluralOf } from "../../kubernetes/resources";
import type { Component } from "../../runtime/component";
import { grant, type Rule, rule, serviceAccount } from "../../runtime/rbac";
import { groupOf, identityOf, type Manifest } from "../../spec/manifests";
import { DEFERRED_ROLE, type Ownership } from "./ownership";
import { type AddonContext, AddonScope } from "./scope";

const NAMESPACE = "kube-system";
const NAME = "deferred-manifests";
const FOLDER = "/manifests";
const FILE = "objects.json";

/**
 * Hands objects that the API cannot take yet to a Job, which retries until it does. Each object is owned by the
 * ClusterRole that lets the Job write it, so the garbage collector removes one that leaves the config. One that is
 * kept has no owner.
 */
export function addDeferred(
  parent: Component,
  context: AddonContext,
  objects: readonly Manifest[],
  ownership: Ownership,
  after: pulumi.Resource[],
): void {
  if (objects.length === 0) return;
  const scope = new AddonScope({ key: "deferredManifests", namespace: NAMESPACE, images: {} }, context, parent);
  scope.addAccount(NAME);
  scope.dependsOn = after;
  const subjects = [serviceAccount(NAME, NAMESPACE)];
  const owned = objects.map((object) => {
    // The ConfigMap is one text, unknown in a first preview. This copy is what previews show and policies validate.
    new pulumi.Stash(
      `${scope.label}/deferred/${identityOf(object)}`,
      { input: object },
      { parent: scope, ...ownership.retaining(object) },
    );
    const name = `${DEFERRED_ROLE}${identityOf(object).replaceAll("/", ":")}`;
    const [role] = grant(scope, { name, subjects }, [permissionFor(object)], { dependsOn: after }) as [
      k8s.rbac.v1.ClusterRole,
    ];
    const owner = { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", name, uid: role.metadata.uid };
    const withOwner = { ...object, metadata: { ...object.metadata, ownerReferences: [owner] } };
    return ownership.keeps(object).apply((isKept) => (isKept ? object : withOwner));
  });
  const configMap = scope.addConfigMap(NAME, {
    [FILE]: pulumi.jsonStringify({ apiVersion: "v1", kind: "List", items: owned }, undefined, 2),
  });
  const job = scope.addPatientJob({
    name: NAME,
    image: imageFor("kubectl", context),
    args: [
      "apply",
      "--server-side",
      "--force-conflicts",
      "--field-manager=seedbed",
      "--cache-dir=/tmp",
      `--filename=${FOLDER}/${FILE}`,
    ],
    // Where kubectl puts an object that names no namespace; otherwise that would be the pod's own.
    env: [{ name: "POD_NAMESPACE", value: "default" }],
    mounts: { [FOLDER]: { configMap }, "/tmp": { scratch: "tmp" } },
  });
  if (!context.hibernated) warnWhileWaiting(scope, job, objects);
}

/** No cluster can be asked for a kind's plural before its CRD exists, so it is taken to be regular. */
export function permissionFor(object: Manifest): Rule {
  return rule(groupOf(object), [pluralOf(object.kind)], ["get", "create", "patch"], [object.metadata.name]);
}

function warnWhileWaiting(scope: Component, job: k8s.batch.v1.Job, objects: readonly Manifest[]): void {
  scope.cluster.barrier([job], async (api) => {
    // Only a notice depends on the answer, so a failure to ask must not fail the run.
    const live = await api.get("Job", { namespace: NAMESPACE, name: NAME }).catch(() => undefined);
    if (live?.status?.succeeded) return;
    const names = objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`).join(", ");
    await pulumi.log.warn(
      `not yet known to be applied: ${names}. A Job retries once the shoot has a node: kubectl -n ${NAMESPACE} logs job/${NAME}`,
      job,
    );
  });
}
