import * as pulumi from "@pulumi/pulumi";
import { isClaimed, typeOf } from "../../runtime/claims";
import { type Component, NO_WAIT } from "../../runtime/component";
import { groupOf, identityOf, type Manifest } from "../../spec/optional-addons-own";
import type { Problem } from "../../spec/problems";
import type { AddonContext } from "./scope";

const VERSIONS = ["v1", "v2"].flatMap((major) =>
  ["", "alpha1", "alpha2", "alpha3", "beta1", "beta2", "beta3"].map((stage) => major + stage),
);

/** The user's objects by when they are applied. */
export interface Stages {
  /** What charts may need. */
  readonly first: Manifest[];
  /** What may need the charts' CRDs. */
  readonly last: Manifest[];
  /** What needs pods that run. */
  readonly deferred: Manifest[];
}

export function stagesOf({
  addons: { manifests, deferredManifests },
  workerless,
}: Pick<AddonContext, "addons" | "workerless">): Stages {
  const stages: Stages = { first: [], last: [], deferred: [...deferredManifests] };
  for (const object of manifests) {
    const isFirst = /^(namespace|customresourcedefinition\.apiextensions\.k8s\.io)\//.test(identityOf(object));
    const needsWebhook = groupOf(object) === "cert-manager.io" && !workerless;
    stages[isFirst ? "first" : needsWebhook ? "deferred" : "last"].push(object);
  }
  return stages;
}

/** Two resources for one object would overwrite each other, and removing the user's would delete Seedbed's. */
export function collisions(cluster: pulumi.ProviderResource, path: string, addons: AddonContext["addons"]): Problem[] {
  return (["manifests", "deferredManifests"] as const).flatMap((list) =>
    addons[list].flatMap((object, index) => {
      const message = `${object.kind} ${object.metadata.name} is one of Seedbed's own objects; change it through its addon's settings, or switch that addon off`;
      return isClaimed(cluster, typeOf(object), object.metadata)
        ? [{ path: `${path}.addons.${list}.${index}`, message }]
        : [];
    }),
  );
}

/** An object of any kind. The SDK's own class for this cannot name the core group. */
class AnyObject extends pulumi.CustomResource {}

/** It is not awaited, unless its own annotations ask for that. */
export function addManifest(scope: Component, object: Manifest, dependsOn: pulumi.Resource[]): pulumi.Resource {
  const identity = identityOf(object);
  const secret = identity.startsWith("secret/") ? ["data", "stringData"].filter((field) => object[field]) : [];
  const type = typeOf(object);
  // The version is part of the type. Without these, moving to another would write the object and then delete it.
  const others = VERSIONS.map((version) => type.replace(/\/\w+:/, `/${version}:`)).filter((other) => other !== type);
  return new AnyObject(
    type,
    `${scope.label}/manifests/${identity}`,
    {
      ...object,
      ...Object.fromEntries(secret.map((field) => [field, pulumi.secret(object[field])])),
      metadata: { ...object.metadata, annotations: { ...NO_WAIT, ...object.metadata.annotations } },
    },
    { parent: scope, dependsOn, aliases: others.map((type) => ({ type })) },
  );
}
