import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { Batches } from "./batches";
import type { Component } from "./component";
import { isOffline } from "./mode";

export interface Definition {
  readonly metadata: { readonly name: string; readonly annotations?: Readonly<Record<string, string>> };
  readonly spec: k8s.types.input.apiextensions.v1.CustomResourceDefinitionSpec;
}

/** One for all shoots, since they share the engine's slots. */
const batches = new Batches();
/** A hook's name must be unique in the stack, which a component's need not be. */
let calls = 0;

/** Creates CustomResourceDefinitions, each of which counts as made once its kind is served. */
export function addDefinitions(scope: Component, definitions: readonly Definition[]): pulumi.Resource[] {
  const hooks = isOffline() ? undefined : inBatches(definitions.length);
  return definitions.map(({ metadata, spec }) => {
    const annotations = { ...metadata.annotations, "pulumi.com/waitFor": "condition=Established" };
    return scope.add(
      k8s.apiextensions.v1.CustomResourceDefinition,
      { metadata: { ...metadata, annotations }, spec },
      { hooks },
    );
  });
}

/**
 * After each CRD the provider reads the API's whole schema again, which the API server takes over half a second to rebuild.
 * While a batch holds all of the engine's slots, nothing asks for the schema, so it is read once a batch.
 */
function inBatches(count: number): pulumi.ResourceHookBinding {
  const slots = Number(process.env.PULUMI_NODEJS_PARALLEL) || 1;
  const name = `seedbed/definitions/${calls++}`;
  let left = count;
  return {
    beforeCreate: [new pulumi.ResourceHook(`${name}/start`, () => batches.start(--left > 0 ? slots : 1))],
    afterCreate: [new pulumi.ResourceHook(`${name}/finish`, () => batches.finish())],
  };
}
