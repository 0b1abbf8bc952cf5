/** A pool of fixed size is resized by a patch of its own, so that a wait can come between its settings and its replicas. */
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import type { Component } from "../../runtime/component";
import type { Barrier } from "../../runtime/barrier";
import { machineDeploymentName } from "../../spec/workers-fields";
import { MACHINE_API_VERSION } from "../names";

/** The state keeps the replicas of the last hibernation, so zero alone would be no change the next time. */
export const HIBERNATED = { "seedbed.io/hibernated": "true" };

/**
 * Gets a new ID whenever the shoot is told to sleep or to wake. A hibernation that fails has emptied the pools and left their
 * patches in the state, where they would otherwise pass for applied.
 */
export function addWaking(scope: Component, awake: boolean): pulumi.Stash {
  const state = awake ? "awake" : "asleep";
  return new pulumi.Stash(`${scope.label}/pools/awake`, { input: state }, { parent: scope, replacementTrigger: state });
}

/** Only for a shoot that is awake: a sleeping API could not create it. */
export function addSize(
  scope: Component,
  pool: string,
  replicas: number,
  waking: pulumi.Stash,
  after: Barrier,
): pulumi.CustomResource {
  const name = machineDeploymentName(scope.label, pool);
  return new k8s.apiextensions.CustomResourcePatch(
    `${scope.label}/${name}/size`,
    {
      apiVersion: MACHINE_API_VERSION,
      kind: "MachineDeployment",
      // The MachineDeployment has this annotation too. Any other would have its user data written once more.
      metadata: { name, namespace: scope.namespace, annotations: { "pulumi.com/patchForce": "true" } },
      spec: { replicas },
    },
    // Deleting a patch would take the field off the object.
    { parent: scope, dependsOn: after, replacementTrigger: waking.id, retainOnDelete: true },
  );
}
