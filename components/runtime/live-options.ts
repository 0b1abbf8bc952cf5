import type * as pulumi from "@pulumi/pulumi";
import { type Connection, KubeApi } from "./api";
import type { Component } from "./component";
import { isOffline } from "./mode";

/** Options of one resource that depend on what its cluster holds. `decide` only reads, and runs in previews too. */
export function liveOptions(
  scope: Component,
  decide: (api: KubeApi) => Promise<pulumi.CustomResourceOptions | undefined>,
): pulumi.CustomResourceOptions {
  if (isOffline()) return {};
  // A transform cannot wait for an Output that a preview may never know. One that is known has resolved by then.
  let known: Connection | undefined;
  scope.connection?.apply((connection) => void (known = connection));
  const transform: pulumi.ResourceTransform = async ({ props, opts }) => {
    const changes = known && (await decide(await KubeApi.connect(known)));
    // A transform's answer overrides the provider here, and an object with a fixed name must go before its successor comes.
    return changes && { props, opts: { ...opts, ...changes, deleteBeforeReplace: true } };
  };
  return { transforms: [transform] };
}
