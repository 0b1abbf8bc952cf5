import * as pulumi from "@pulumi/pulumi";
import { type Connection, KubeApi } from "./api";
import { isDeploying } from "./mode";

/** Resolves once its resources really work. Pass it as `dependsOn`. */
export type Gate = pulumi.Output<pulumi.Resource[]>;

export function allOf(...parts: (Gate | pulumi.Resource | undefined)[]): Gate {
  const lists = parts.map((part) => (pulumi.Resource.isInstance(part) ? [part] : (part ?? [])));
  return pulumi.all(lists).apply((resolved) => resolved.flat()) as Gate;
}

/**
 * Opens once the resources are deployed and `wait` has returned. It runs on every `up`, changed or not, so that a
 * run never succeeds over what an earlier one left broken. Previews do not wait.
 */
export function gateOn<Known extends Connection>(
  resources: Gate | pulumi.Resource[],
  connection: pulumi.Output<Known> | undefined,
  wait: (api: KubeApi, connection: Known) => Promise<void>,
): Gate {
  const gate = pulumi.output(resources) as Gate;
  if (!connection || !isDeploying()) return gate;
  // An id is unknown when `--target` or a failure skipped the resource, and then there is nothing to wait for.
  const deployed = gate.apply((list) =>
    list.map((resource) => (pulumi.CustomResource.isInstance(resource) ? resource.id : resource.urn)),
  );
  const waited = pulumi
    .output(deployed)
    .apply(() => connection.apply(async (known) => wait(await KubeApi.connect(known), known)));
  return pulumi.unsecret(pulumi.all([gate, waited]).apply(([list]) => list)) as Gate;
}
