import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { CHART_FOLDERS } from "../kubernetes/charts";
import { splitRegistry } from "../kubernetes/images";
import { allOf, type Barrier } from "../runtime/barrier";
import type { Cluster } from "../runtime/cluster";
import type { Component } from "../runtime/component";
import { isOffline } from "../runtime/mode";
import { showObjects, type Template } from "./charts/objects";
import { repairing } from "./charts/repair";

/** One version of a chart, in a repository that is `https://…` or `oci://…`. */
export interface PinnedChart {
  readonly repository: string;
  readonly chart: string;
  readonly version: string;
}

/** A chart's folder or archive on the machine that runs Pulumi. */
export interface LocalChart {
  readonly path: string;
  /** Of its files. Without it, an edit that keeps the chart's version would not be deployed. */
  readonly checksum: string;
}

export interface ChartArgs {
  /** The release's name, which most charts build their objects' names from. */
  readonly name: string;
  /** Default: the component's own. */
  readonly namespace?: string;
  /** Create the namespace if it is missing. It stays when the release goes. Default false. */
  readonly createNamespace?: boolean;
  readonly source: PinnedChart | LocalChart;
  /** Takes the place of a pinned chart's repository: the shoot's `addons.chartRepository`. */
  readonly mirror?: string;
  /** Secret outputs among them stay encrypted in the state. */
  readonly values?: pulumi.Input<pulumi.Inputs>;
  /** The same with a placeholder for each secret, for the objects that a preview shows. */
  readonly shownValues?: pulumi.Inputs;
  /** The user chose it, so policies judge its objects. They judge only the values of the charts of Seedbed's addons. */
  readonly isOwn?: boolean;
  /** The cluster's Kubernetes version, and whether its API may be down. */
  readonly cluster: { readonly version: string; readonly hibernated?: boolean };
  /** Helm waits for a hook's pod, which cannot start on a shoot with no nodes. Default false. */
  readonly hooks?: boolean;
}

/** `ready` opens once what had drifted is repaired. */
export type Chart = k8s.helm.v3.Release & { readonly ready: Barrier };

/**
 * Installs a chart without waiting for its pods. It is a Release, since a `v4.Chart` would lose `helm list` and hooks, and
 * fail every run over a sleeping shoot. So its objects are shown and repaired beside it.
 */
export function addChart(scope: Component, args: ChartArgs, after: readonly pulumi.Resource[] = []): Chart {
  const { name, namespace = scope.namespace, values = {}, shownValues, hooks = false, cluster } = args;
  const template = {
    name: `${scope.label}/${args.isOwn ? CHART_FOLDERS.own : CHART_FOLDERS.addon}/${name}`,
    release: name,
    chart: locate(args),
    version: cluster.version,
    hibernated: cluster.hibernated,
    namespace,
    hooks,
    values,
    shownValues,
  };
  const shown = isOffline() ? Promise.resolve({ resources: [], isChanged: true }) : showObjects(scope, template);
  // A policy that refuses an object must stop the release.
  const release = addRelease(
    scope,
    args,
    shown.then(({ resources }) => [...after, ...resources]),
  );
  const isDue = shown.then(({ isChanged }) => !isChanged && !cluster.hibernated);
  const ready = scope.cluster.operation(scope, repairing(scope.label, name, namespace, isDue), allOf(release));
  return Object.assign(release, { ready });
}

function addRelease(scope: Component, args: ChartArgs, dependsOn: Promise<pulumi.Resource[]>): k8s.helm.v3.Release {
  const { name, namespace = scope.namespace, createNamespace, values, hooks = false } = args;
  return new k8s.helm.v3.Release(
    `${scope.label}/${name}`,
    {
      name,
      namespace,
      createNamespace,
      ...locate(args),
      values,
      skipAwait: true,
      // Despite their names, these turn off all hooks: the first on install, the second on upgrade.
      disableWebhooks: !hooks,
      disableCRDHooks: !hooks,
      // Given no values, Helm would otherwise keep those of the previous revision.
      resetValues: true,
      maxHistory: 5,
    },
    // Two releases cannot own the same cluster-wide objects, so one that changes namespace goes first.
    { parent: scope, deleteBeforeReplace: true, dependsOn },
  );
}

/** Other objects are applied over what exists, but Helm refuses to install a release that it already has. */
export function adoptingReleases(shoot: Cluster): pulumi.ResourceTransformation {
  return ({ type, props, opts }) => {
    if (type !== "kubernetes:helm.sh/v3:Release") return undefined;
    const { name, namespace } = props as { name: string; namespace: string };
    const adoption = shoot.options(async (api) => {
      // A shoot that does not answer gets no chart either.
      const records = await api.list("Secret", { namespace, labels: { owner: "helm", name } }).catch(() => []);
      return records.length > 0 ? { import: `${namespace}/${name}` } : undefined;
    });
    return { props, opts: pulumi.mergeOptions(opts, adoption) };
  };
}

function locate({ source, mirror }: ChartArgs): Template["chart"] {
  if ("path" in source) return { chart: source.path, description: `sha256:${source.checksum}` };
  const { chart, version } = source;
  const repo = (mirror ?? source.repository).replace(/\/+$/, "");
  return repo.startsWith("oci://")
    ? { chart: `${repo}/${chart}`, version }
    : { chart, version, repositoryOpts: { repo } };
}

export interface ImageParts {
  /** `quay.io/jetstack/cert-manager-webhook` */
  readonly repository: string;
  /** What follows the colon, with the digest if there is one: `v1.2.3` or `v1.2.3@sha256:…`. */
  readonly tag: string;
}

/** Splits a resolved image reference, for charts that take one in pieces. */
export function imageParts(reference: string): ImageParts {
  const [named = "", digest] = reference.split("@");
  const { host, path: tagged } = splitRegistry(named);
  // Charts always write a tag. A runtime ignores it beside a digest, and assumes this one when there is neither.
  const [path = "", tag = "latest"] = tagged.split(":");
  return { repository: `${host}/${path}`, tag: digest ? `${tag}@${digest}` : tag };
}
