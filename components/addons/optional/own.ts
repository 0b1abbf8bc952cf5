import * as pulumi from "@pulumi/pulumi";
import { versionsOf } from "../../kubernetes/kinds";
import { base64 } from "../../kubernetes/kubeconfig";
import { isClaimed, typeOf } from "../../runtime/claims";
import { Component, NO_WAIT } from "../../runtime/component";
import { ClusterProvider } from "../../runtime/provider";
import { DEFAULT_CLASS } from "../../spec/cloud";
import { manifestsOf, readManifests } from "../../spec/manifest-files";
import { needsWebhook, withoutIdleNamespace } from "../../spec/manifest-rules";
import { identityOf, type Manifest } from "../../spec/manifests";
import { deferredByAddons, enabledAddons } from "../../spec/optional-addons";
import type { Problem } from "../../spec/problems";
import { referencesIn, resolveReferences } from "../../spec/references";
import { mapValues, withoutNulls } from "../../spec/values";
import { addChart } from "../helm";
import { chartArgs } from "./charts";
import { KEEP, Ownership } from "./ownership";
import type { AddonContext } from "./scope";

/** The API refuses to delete these. */
const PERMANENT = ["default", "kube-public", "kube-system"];

const isNamespace = (object: Manifest) => identityOf(object).startsWith("namespace/");
const isNeededByCharts = (object: Manifest) =>
  isNamespace(object) || identityOf(object).startsWith("customresourcedefinition.apiextensions.k8s.io/");

/**
 * Adds the user's charts and objects after the addons' `releases`. Returns the objects that need a running pod, what
 * they come after, which of them are kept, and the charts.
 */
export function addOwn(parent: Component, context: AddonContext, releases: pulumi.Resource[]) {
  const { charts } = context.addons;
  const [manifests, deferredManifests] = [
    manifestsOf(context.addons, "manifests"),
    manifestsOf(context.addons, "deferredManifests"),
  ];
  const direct = manifests
    .filter((object) => !needsWebhook(object, context))
    // The API server drops a null, and the provider then shows a change on every run, or crashes.
    .map((object) => completed(withoutNulls(object) as Manifest, context));
  const deferred = [
    ...deferredByAddons(context),
    ...deferredManifests,
    ...manifests.filter((object) => needsWebhook(object, context)),
  ];
  const used = namespacesInUse(context.addons);
  // A plain provider refuses to take over what exists, and in a sleeping shoot nothing can be created or deleted.
  const adopts = parent.getProvider("kubernetes:core/v1:Namespace") instanceof ClusterProvider;
  const listed = [...manifests, ...deferredManifests].filter(isNamespace).map(({ metadata }) => metadata.name);
  const implied = used
    .filter((name) => !listed.includes(name))
    .map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } }));
  const unlisted = adopts && !context.hibernated ? implied : [];
  const ownership = new Ownership(parent, { direct, deferred, implied }, context.hibernated);
  if (direct.length + charts.length + unlisted.length === 0)
    return { deferred, after: releases, ownership, installed: [] };

  const scope = new Component("OwnAddons", parent.label, parent.namespace, { parent });
  const add = (object: Manifest, opts: pulumi.CustomResourceOptions) => addManifest(scope, object, ownership, opts);
  const needed = direct.filter(isNeededByCharts);
  const first = needed.map((object) => {
    const retainOnDelete = !adopts && isNamespace(object) && used.includes(object.metadata.name);
    return add(object, { retainOnDelete });
  });
  let after = [...releases, ...first];
  const installed = charts.map((entry) => {
    const chart = addChart(scope, chartArgs(entry, context), after);
    after = [chart];
    return chart;
  });
  const rest = direct.filter((object) => !isNeededByCharts(object));
  // Waiting for every Namespace would make the graph grow with their number times that of the objects.
  const before = ({ metadata: { namespace } }: Manifest) => [
    ...releases,
    ...first.filter((_, index) => !namespace || mayPrecede(needed[index] as Manifest, namespace)),
  ];
  const last = rest.map((object) => add(object, { dependsOn: charts.length > 0 ? after : before(object) }));
  // The same resource as in `manifests`, so that leaving the list does not delete the namespace with all that is in it.
  // It comes last, since Helm refuses a chart whose own templates hold a Namespace that exists.
  for (const object of unlisted) add(object, { dependsOn: [...after, ...last], retainOnDelete: true });
  return { deferred, after, ownership, installed };
}

const mayPrecede = (object: Manifest, namespace: string) => !isNamespace(object) || object.metadata.name === namespace;

function namespacesInUse(addons: AddonContext["addons"]): string[] {
  const objects = manifestsOf(addons, "manifests", "deferredManifests").map(({ metadata }) => metadata);
  const names = [...enabledAddons(addons), ...addons.charts, ...objects].flatMap(({ namespace }) => namespace ?? []);
  return [...new Set(names)].filter((name) => !PERMANENT.includes(name));
}

/** Two resources for one object would overwrite each other, and removing the user's would delete Seedbed's. */
export function collisions(cluster: pulumi.ProviderResource, path: string, addons: AddonContext["addons"]): Problem[] {
  const listed = (["manifests", "deferredManifests"] as const).flatMap((list) => readManifests(addons, list).listed);
  return listed.flatMap(({ path: place, object }) => {
    const message = `${object.kind} ${object.metadata.name} is one of Seedbed's own objects; change it through its addon's settings, or switch that addon off`;
    return isClaimed(cluster, typeOf(object), withoutIdleNamespace(object, []).metadata)
      ? [{ path: `${path}.addons.${place}`, message }]
      : [];
  });
}

/** With its credentials filled in, and with the mark of the default storage class if it is that. */
function completed(object: Manifest, { credentials, defaultStorageClass }: AddonContext): Manifest {
  const fields = mapValues<unknown, unknown>(object, (value, field) => {
    if (referencesIn(value).length === 0) return value;
    const inBase64 = object.apiVersion === "v1" && field === (object.kind === "Secret" ? "data" : "binaryData");
    const resolve = (key: string) =>
      pulumi.output(credentials[key]).apply((text = "") => (inBase64 ? base64(text) : text));
    return pulumi.secret(resolveReferences(value, resolve));
  });
  const { metadata } = object;
  const isDefault =
    identityOf(object).startsWith("storageclass.storage.k8s.io/") && metadata.name === defaultStorageClass;
  const marked = { ...metadata, annotations: { ...metadata.annotations, [DEFAULT_CLASS]: "true" } };
  return { ...object, ...fields, metadata: isDefault ? marked : metadata };
}

/** An object of any kind. The SDK's own class for this cannot name the core group. */
class AnyObject extends pulumi.CustomResource {}

/** It is not awaited, unless its own annotations ask for that. */
function addManifest(
  scope: Component,
  object: Manifest,
  ownership: Ownership,
  opts: pulumi.CustomResourceOptions,
): pulumi.Resource {
  const [identity, type] = [identityOf(object), typeOf(object)];
  const secret = identity.startsWith("secret/") ? ["data", "stringData"].filter((field) => object[field]) : [];
  const annotations = ownership
    .keeps(object)
    .apply((isKept) => ({ ...NO_WAIT, ...object.metadata.annotations, ...(isKept && { [KEEP]: "true" }) }));
  const inputs = {
    ...object,
    ...Object.fromEntries(secret.map((field) => [field, pulumi.secret(object[field])])),
    metadata: { ...object.metadata, annotations },
  };
  // The version is part of the type. Without these, moving to another would write the object and then delete it.
  // Each costs as much time and memory as a tenth of the resource.
  const others = versionsOf(object)
    .map((version) => type.replace(/\/\w+:/, `/${version}:`))
    .filter((other) => other !== type);
  const aliases = others.map((other) => ({ type: other }));
  const options = pulumi.mergeOptions({ parent: scope, aliases, ...opts }, ownership.retaining(object));
  return new AnyObject(type, `${scope.label}/manifests/${identity}`, inputs, options);
}
