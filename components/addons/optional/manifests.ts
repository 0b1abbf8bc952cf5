import * as pulumi from "@pulumi/pulumi";
import { type Component, NO_WAIT } from "../../runtime/component";
import { groupOf, identityOf, type Manifest } from "../../spec/optional-addons-own";
import type { AddonContext } from "./context";

const VERSIONS = ["v1", "v2"].flatMap((major) => ["", "alpha1", "alpha2", "alpha3", "beta1", "beta2", "beta3"].map((stage) => major + stage));

/** The user's objects by when they are applied. */
export interface Stages {
  /** What charts may need. */
  readonly first: Manifest[];
  /** What may need the charts' CRDs. */
  readonly last: Manifest[];
  /** What needs pods that run. */
  readonly deferred: Manifest[];
}

export function stagesOf({ addons: { manifests, deferredManifests }, workerless }: Pick<AddonContext, "addons" | "workerless">): Stages {
  const stages: Stages = { first: [], last: [], deferred: [...deferredManifests] };
  for (const object of manifests) {
    const isFirst = /^(namespace|customresourcedefinition\.apiextensions\.k8s\.io)\//.test(identityOf(object));
    const needsWebhook = groupOf(object) === "cert-manager.io" && !workerless;
    stages[isFirst ? "first" : needsWebhook ? "deferred" : "last"].push(object);
  }
  return stages;
}

/** An object of any kind. The SDK's own class for this cannot name the core group. */
class AnyObject extends pulumi.CustomResource {}

/** It is not awaited, unless its own annotations ask for that. */
export function addManifest(scope: Component, object: Manifest, dependsOn: pulumi.Resource[]): pulumi.Resource {
  const type = (version: string) => `kubernetes:${groupOf(object) || "core"}/${version}:${object.kind}`;
  const version = object.apiVersion.split("/").at(-1) ?? "";
  const identity = identityOf(object);
  const secret = identity.startsWith("secret/") ? ["data", "stringData"].filter((field) => object[field]) : [];
  return new AnyObject(type(version), `${scope.label}/manifests/${identity}`, {
    ...object,
    ...Object.fromEntries(secret.map((field) => [field, pulumi.secret(object[field])])),
    metadata: { ...object.metadata, annotations: { ...NO_WAIT, ...object.metadata.annotations } },
  }, {
    parent: scope,
    dependsOn,
    // The version is part of the type. Without these, moving to another would write the object and then delete it.
    aliases: VERSIONS.filter((other) => other !== version).map((other) => ({ type: type(other) })),
  });
}
