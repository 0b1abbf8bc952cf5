import * as pulumi from "@pulumi/pulumi";

/** Resolves once its resources really work. Pass it as `dependsOn`. */
export type Gate = pulumi.Output<pulumi.Resource[]>;

export function allOf(...parts: (Gate | pulumi.Resource | undefined)[]): Gate {
  const lists = parts.map((part) => (pulumi.Resource.isInstance(part) ? [part] : (part ?? [])));
  return pulumi.all(lists).apply((resolved) => resolved.flat()) as Gate;
}

/** The value of an Output, without its dependencies. It never comes if a preview does not know it. */
export function valueOf<T>(output: pulumi.Output<T>): Promise<T> {
  return new Promise((resolve) => void output.apply(resolve));
}

/** Opens with the gate, but what waits for it does not depend on its resources in the state. */
export async function withoutDependency(gate: Gate): Promise<pulumi.Resource[]> {
  await Promise.all((await valueOf(gate)).map(({ urn }) => valueOf(urn)));
  return [];
}
