import * as pulumi from "@pulumi/pulumi";
import type { PodSettings } from "../../kubernetes/hosting";
import { Component } from "../../runtime/component";
import { version as versionField } from "../../spec/fields";
import { optionalAddonProblems } from "../../spec/optional-addons";
import { type OptionalAddonsConfig, optionalAddonsSchema } from "../../spec/optional-addons-fields";
import { parseBlock } from "../../spec/parse";
import { formatProblem, hasErrors, type Problem, SpecError } from "../../spec/problems";
import { addCertManager, issuersOf } from "./cert-manager";
import { addOwnCharts } from "./charts";
import { type AddonContext, NAMESPACE } from "./context";
import { addDashboard } from "./dashboard";
import { addDeferred } from "./deferred";
import { addGateway } from "./gateway";
import { addHeadlamp } from "./headlamp";
import { addKube2iam } from "./kube2iam";
import { addManifest, collisions, stagesOf } from "./manifests";
import { addNginxIngress } from "./nginx-ingress";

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
  /** What the charts' `secretValues` refer to. */
  readonly credentials?: Readonly<Record<string, pulumi.Input<string>>>;
  /** The cluster will never run a pod. Default false. */
  readonly workerless?: boolean;
  /** The cluster's API may be down. Default false. */
  readonly hibernated?: boolean;
  /** The caller has already reported the config's warnings. Default false. */
  readonly quiet?: boolean;
  /** Begins the path of each error. Default: the component's name. */
  readonly path?: string;
}

/** Ingress, certificates, a web interface, AWS roles, and the user's own charts and objects. It waits for no pod. */
export class OptionalAddons extends Component {
  constructor(name: string, args: OptionalAddonsArgs, opts?: pulumi.ComponentResourceOptions) {
    const { settings, warnings } = judge(name, args);
    super("OptionalAddons", name, NAMESPACE, opts);
    if (!args.quiet)
      warnings.forEach((problem) => void pulumi.log.warn(formatProblem({ ...problem, warning: false }), this));
    addAll({
      ...settings,
      component: (type, namespace = NAMESPACE) => new Component(type, name, namespace, { parent: this }),
    });
    const taken = collisions(this.cluster, args.path ?? name, settings.addons);
    if (taken.length > 0) throw new SpecError(taken);
  }
}

function addAll(context: AddonContext): void {
  const { addons } = context;
  if (addons.nginxIngress.enabled) addNginxIngress(context);
  if (addons.kubernetesDashboard.enabled) addDashboard(context);
  if (addons.kube2iam.enabled) addKube2iam(context);
  if (addons.headlamp.enabled) addHeadlamp(context);
  const gateway = addons.gateway.enabled ? [addGateway(context)] : [];
  const certManager = addons.certManager.enabled ? [addCertManager(context, gateway)] : [];

  const { first, last, deferred } = stagesOf(context);
  let after = [...gateway, ...certManager];
  if (first.length + addons.charts.length + last.length > 0) {
    const scope = context.component("OwnAddons");
    after = addOwnCharts(scope, context, [...after, ...first.map((object) => addManifest(scope, object, []))]);
    for (const object of last) addManifest(scope, object, after);
  }
  addDeferred(context, [...issuersOf(addons), ...deferred], after);
}

function judge(
  name: string,
  args: OptionalAddonsArgs,
): { settings: Omit<AddonContext, "component">; warnings: Problem[] } {
  const {
    cloud = "none",
    networkPlugin = "calico",
    clusterDomain = "cluster.local",
    credentials = {},
    workerless = false,
    hibernated = false,
  } = args;
  const version = parseBlock(`${name}.version`, versionField, args.version);
  const addons = parseBlock(`${name}.addons`, optionalAddonsSchema, args.addons);
  const { priorityClassName } = args;
  const settings = {
    ...args,
    version,
    addons,
    cloud,
    networkPlugin,
    clusterDomain,
    credentials,
    workerless,
    hibernated,
    priorityClassName,
  };
  const problems = optionalAddonProblems(addons, settings, name);
  if (hasErrors(problems)) throw new SpecError(problems);
  const regionless = {
    path: `${name}.region`,
    message: "is missing, so kube2iam can assume no role; pass the nodes' region, such as eu-central-1",
    warning: true,
  };
  return { settings, warnings: addons.kube2iam.enabled && !args.region ? [...problems, regionless] : problems };
}
