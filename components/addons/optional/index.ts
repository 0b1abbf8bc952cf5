import * as pulumi from "@pulumi/pulumi";
import type { PodSettings } from "../../kubernetes/hosting";
import { allOf, type Barrier } from "../../runtime/barrier";
import { Component } from "../../runtime/component";
import { version as versionField } from "../../spec/fields";
import {
  enabledAddons,
  optionalAddonProblems,
  type OptionalAddonsConfig,
  optionalAddonsSchema,
} from "../../spec/optional-addons";
import { parseBlock } from "../../spec/parse";
import { formatProblem, hasErrors, type Problem, SpecError } from "../../spec/problems";
import { type Addon, settingsOf } from "../catalog/addon";
import { addChart, type Chart } from "../helm";
import { addDeferred } from "./deferred";
import { addOwn, collisions } from "./own";
import { type AddonContext, AddonScope } from "./scope";

export interface OptionalAddonsArgs extends PodSettings {
  /** The optional keys of a shoot's `addons`. All are off by default. */
  readonly addons: OptionalAddonsConfig;
  /** The cloud provider's name. Default `none`. */
  readonly cloud?: string;
  /** On AWS, the nodes' region. kube2iam can assume no role without it. */
  readonly region?: string;
  /** Default `calico`. */
  readonly networkPlugin?: string;
  /** Default `cluster.local`. */
  readonly clusterDomain?: string;
  /** A priority class that exists in the cluster, for the addons' pods. Default: none. */
  readonly priorityClassName?: string;
  /** What `secretValues` and `{fromCredentials: KEY}` refer to. */
  readonly credentials?: Readonly<Record<string, pulumi.Input<string>>>;
  /** If `manifests` has a StorageClass of this name, it is marked as the default. */
  readonly defaultStorageClass?: string;
  /** The cluster will never run a pod. Default false. */
  readonly workerless?: boolean;
  /** The cluster's API may be down. Default false. */
  readonly hibernated?: boolean;
  /** The caller has validated the config, and reported its warnings. Default false. */
  readonly quiet?: boolean;
  /** Begins the path of each error. Default: the component's name. */
  readonly path?: string;
}

/** Ingress, certificates, a web interface, AWS roles, and the user's own charts and objects. It waits for no pod. */
export class OptionalAddons extends Component {
  /** Opens once the charts are installed or repaired. */
  readonly ready: Barrier;

  constructor(name: string, args: OptionalAddonsArgs, opts?: pulumi.ComponentResourceOptions) {
    const { context, warnings } = validate(name, args);
    super("OptionalAddons", name, "kube-system", opts);
    if (!args.quiet)
      warnings.forEach((problem) => void pulumi.log.warn(formatProblem({ ...problem, warning: false }), this));
    const releases: Chart[] = [];
    for (const addon of enabledAddons(context.addons)) releases.push(...this.addAddon(addon, context, [...releases]));
    const { deferred, after, ownership, installed } = addOwn(this, context, releases);
    this.ready = allOf(...[...releases, ...installed].map(({ ready }) => ready));
    addDeferred(this, context, deferred, ownership, after);
    const taken = collisions(this.provider, args.path ?? name, context.addons);
    if (taken.length > 0) throw new SpecError(taken);
  }

  /** Returns its release, if it has one. */
  private addAddon(addon: Addon, context: AddonContext, after: readonly Chart[]): Chart[] {
    const [scope, settings] = [new AddonScope(addon, context, this), settingsOf(addon, context)];
    const common = { mirror: context.addons.chartRepository, createNamespace: true, cluster: context };
    const charts = [addon.chart ?? []]
      .flat()
      .map((source) =>
        addChart(scope, { ...common, name: source.release, source, values: addon.values?.(scope, settings) }, after),
      );
    scope.dependsOn = charts;
    addon.make?.(scope, settings);
    return charts;
  }
}

function validate(name: string, args: OptionalAddonsArgs): { context: AddonContext; warnings: Problem[] } {
  const context = {
    ...args,
    version: parseBlock(`${name}.version`, versionField, args.version),
    addons: parseBlock(`${name}.addons`, optionalAddonsSchema, args.addons),
    cloud: args.cloud ?? "none",
    networkPlugin: args.networkPlugin ?? "calico",
    clusterDomain: args.clusterDomain ?? "cluster.local",
    credentials: args.credentials ?? {},
    workerless: args.workerless ?? false,
    hibernated: args.hibernated ?? false,
  };
  const problems = args.quiet ? [] : optionalAddonProblems(context, name);
  if (hasErrors(problems)) throw new SpecError(problems);
  const regionless = {
    path: `${name}.region`,
    message: "is missing, so kube2iam can assume no role; pass the nodes' region, such as eu-central-1",
    warning: true,
  };
  return { context, warnings: context.addons.kube2iam.enabled && !args.region ? [...problems, regionless] : problems };
}
