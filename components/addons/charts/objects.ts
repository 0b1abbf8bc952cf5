/** Gives each object of a chart a resource that only holds a copy of it. So it has a diff in the preview, and reaches policy. */
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { type ChartObject, shownObjects } from "../../kubernetes/charts";
import { stableKinds } from "../../kubernetes/kinds";
import { valueOf } from "../../runtime/barrier";
import { type Component, digestOf } from "../../runtime/component";
import { discoverAll } from "../../runtime/discovery";
import { messageOf } from "../../runtime/rest";
import { storedOutputs } from "../../runtime/state";
import { stashIn } from "../../runtime/stored";

export interface Template {
  /** Of the resource that lists the objects. Theirs begin with it. */
  readonly name: string;
  readonly release: string;
  readonly namespace: string;
  readonly hooks: boolean;
  /** As a Release takes them. */
  readonly chart: { chart: string; version?: string; repositoryOpts?: { repo: string }; description?: string };
  readonly values: pulumi.Input<pulumi.Inputs>;
  /** The values with a placeholder for each secret. A chart may put a value anywhere, and in any encoding. */
  readonly shownValues?: pulumi.Inputs;
  readonly version: string;
  readonly hibernated?: boolean;
}

interface Listing {
  /** Of all that the objects follow from. */
  readonly digest: string;
  /** They were made with secret values, so they are secret as a whole. */
  readonly isSecret: boolean;
  /** Of the copies. The state keeps those of deleted objects until a run finishes. */
  readonly keys: readonly string[];
  /** The chart could not be templated, so the copies are an earlier one's. */
  readonly isUnrendered?: boolean;
}

export interface Shown {
  readonly resources: pulumi.Resource[];
  /** The chart or its values are new, so Helm is about to apply all of it. */
  readonly isChanged: boolean;
}

/**
 * A chart is templated only when it or its values have changed. So random passwords and timestamps are no change, and
 * most runs download nothing.
 */
export async function showObjects(scope: Component, template: Template): Promise<Shown> {
  const { name, chart, namespace, hooks } = template;
  const given = pulumi.output(template.shownValues ?? template.values);
  const [stored, values, hasSecrets] = await Promise.all([storedOutputs(), valueOf(given), pulumi.isSecret(given)]);
  const [before, renderer] = [stashIn<Listing>(stored, name), rendererOf(scope)];
  const digest = digestOf([chart, values, namespace, hooks]);
  const isChanged = digest !== before?.digest;
  const isDue = isChanged || before.isUnrendered;
  const fresh = isDue && values && (await render(scope, renderer, template, values, hasSecrets));
  const objects = fresh
    ? Object.entries(fresh.objects).map(([key, object]) => [`${name}/${key}`, object] as const)
    : (before?.keys ?? []).map((key) => [key, stashIn<ChartObject>(stored, key)] as const);
  const listing: Listing = {
    digest,
    isSecret: (fresh || before)?.isSecret ?? false,
    keys: objects.map(([key]) => key),
    // A preview may not know the values yet.
    ...(isDue && values && !fresh && { isUnrendered: true }),
  };
  const copies = objects.map(
    ([key, object]) =>
      new pulumi.Stash(key, { input: listing.isSecret ? pulumi.secret(object) : object }, { parent: scope }),
  );
  // It comes last, so a run that is killed before it templates again.
  const input = { ...listing, digest: hasSecrets ? pulumi.secret(listing.digest) : listing.digest };
  return { resources: [new pulumi.Stash(name, { input }, { parent: scope, dependsOn: copies })], isChanged };
}

const renderers = new WeakMap<Component, k8s.Provider>();

/** One with no cluster. The shoot's own does nothing until its kubeconfig is known, and waits long for a shoot that sleeps. */
function rendererOf(scope: Component): k8s.Provider {
  const renderer =
    renderers.get(scope) ?? new k8s.Provider(`${scope.label}/chart-templates`, { kubeconfig: "{}" }, { parent: scope });
  renderers.set(scope, renderer);
  return renderer;
}

async function render(scope: Component, provider: k8s.Provider, template: Template, values: object, isSecret: boolean) {
  const { chart: source, release, namespace, version } = template;
  const isLocal = source.version === undefined;
  const options = {
    ...(isLocal
      ? { path: source.chart }
      : { chart: source.chart, version: source.version, fetch_opts: source.repositoryOpts }),
    release_name: release,
    namespace,
    kube_version: version,
    api_versions: await servedKinds(scope, template),
    // Helm installs those once and never upgrades them, so a diff would mislead.
    skip_crd_rendering: true,
  };
  const using = async (given: unknown) => {
    const jsonOpts = JSON.stringify({ ...options, values: given });
    const { result = [] } = (await pulumi.runtime.invoke("kubernetes:helm:template", { jsonOpts }, { provider })) as {
      result?: unknown[];
    };
    return shownObjects(result, template);
  };
  try {
    return { objects: await using(values), isSecret };
  } catch (error) {
    // The chart may check a secret's form.
    const objects =
      template.shownValues && (await using(await valueOf(pulumi.output(template.values))).catch(() => undefined));
    if (objects) return { objects, isSecret: true };
    const reason = isSecret ? "" : `: ${messageOf(error).replace(/^[^]*Helm chart: /, "")}`;
    await pulumi.log.warn(
      `shoots.${scope.label}: the objects of chart ${release} cannot be shown or judged, as it does not render without the cluster${reason}`,
    );
    return undefined;
  }
}

/** What a chart's `.Capabilities` would have. */
async function servedKinds(scope: Component, { hibernated }: Template): Promise<string[]> {
  await valueOf(scope.provider.urn);
  const api = hibernated ? undefined : await scope.cluster.api();
  const served = (await (api && discoverAll(api.rest))?.catch(() => undefined)) ?? [];
  return [...stableKinds(), ...served].flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`]);
}
