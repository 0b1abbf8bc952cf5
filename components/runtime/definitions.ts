import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { Component } from "./component";

export interface Definition {
  readonly metadata: { readonly name: string; readonly annotations?: Readonly<Record<string, string>> };
  readonly spec: k8s.types.input.apiextensions.v1.CustomResourceDefinitionSpec;
}

/** Creates CustomResourceDefinitions, each of which counts as made once its kind is served. */
export function addDefinitions(
  scope: Component,
  definitions: readonly Definition[],
  opts?: pulumi.CustomResourceOptions,
): pulumi.Resource[] {
  return definitions.map(({ metadata, spec }) => {
    const annotations = { ...metadata.annotations, "pulumi.com/waitFor": "condition=Established" };
    return scope.add(
      k8s.apiextensions.v1.CustomResourceDefinition,
      { metadata: { ...metadata, annotations }, spec },
      opts,
    );
  });
}
