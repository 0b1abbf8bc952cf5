import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { PodSettings } from "../../kubernetes/hosting";
import { resolveImage } from "../../kubernetes/images";
import type { Container, Pod } from "../../kubernetes/pod";
import { Component, NO_WAIT } from "../../runtime/component";
import { addServiceAccount, grant, rule, serviceAccount } from "../../runtime/rbac";
import { addService, type ServiceArgs } from "../../runtime/workload";
import type { AddonShoot } from "../../spec/optional-addons";
import type { Manifest } from "../../spec/manifests";
import type { Addon, AddonCluster } from "../catalog/addon";
import { type ImageParts, imageParts } from "../helm";
import { addonPod, addWorkload, type Workload } from "../workload";

/** An API group, resources, verbs and perhaps the objects' names. */
type Rules = Parameters<typeof rule>[];

const MOST_RETRIES = 2 ** 31 - 1;

/** What an addon of the catalog is built from. It cannot name the schema's type, which is inferred from the catalog. */
interface Surroundings extends PodSettings, AddonCluster {
  readonly region?: string;
  readonly clusterDomain: string;
  readonly priorityClassName?: string;
}

export interface AddonContext extends Omit<Surroundings, "addons">, AddonShoot {
  readonly credentials: Readonly<Record<string, pulumi.Input<string>>>;
  readonly hibernated: boolean;
  readonly defaultStorageClass?: string;
}

/** Holds one addon's objects, and is its way to Pulumi's SDK. Nothing here awaits a pod, as the shoot may have no nodes yet. */
export class AddonScope<Image extends string = string> extends Component {
  readonly k8s: typeof k8s = k8s;
  /** The shoot's, as pods and most charts take them. */
  readonly pullSecrets: { name: string }[];
  /** What the accounts, rights, workloads and custom resources that are added from now on come after. */
  dependsOn: pulumi.Resource[] = [];

  constructor(
    private readonly addon: Pick<Addon<string, never, Image>, "key" | "namespace" | "images">,
    readonly context: Surroundings,
    parent: Component,
  ) {
    const type = addon.key.replace(/^./, (first) => first.toUpperCase());
    super(type, parent.label, addon.namespace, { parent });
    this.pullSecrets = (context.pullSecrets ?? []).map((name) => ({ name }));
  }

  image(name: Image): string {
    return resolveImage(name, this.addon.images[name], this.context);
  }

  imageParts(name: Image): ImageParts {
    return imageParts(this.image(name));
  }

  addAccount(name: string): void {
    addServiceAccount(this, name, { dependsOn: this.dependsOn });
  }

  /** Gives rights to the account of this name. */
  grant(name: string, where: "in its namespace" | "cluster-wide", rules: Rules): void {
    const namespace = where === "cluster-wide" ? undefined : this.namespace;
    const binding = { name, namespace, subjects: [serviceAccount(name, this.namespace)] };
    const allowed = rules.map((parts) => rule(...parts));
    grant(this, binding, allowed, { dependsOn: this.dependsOn });
  }

  /** Custom resources, each after the one before. */
  addInOrder(...objects: Manifest[]): void {
    let { dependsOn } = this;
    for (const object of objects) {
      const metadata = { ...object.metadata, annotations: NO_WAIT };
      dependsOn = [this.add(k8s.apiextensions.CustomResource, { ...object, metadata }, { dependsOn })];
    }
  }

  addService(args: ServiceArgs): void {
    addService(this, args);
  }

  addWorkload(kind: Workload["kind"], name: string, pod: Pod): void {
    const spec = { priorityClassName: this.context.priorityClassName, ...pod.spec };
    addWorkload(this, this.context, { ...pod, kind, name, spec, dependsOn: this.dependsOn });
  }

  /** A Job that waits for a node and repeats until it succeeds, as the ServiceAccount of its own name. */
  addPatientJob(container: Container): k8s.batch.v1.Job {
    const { name } = container;
    const labels = { app: name };
    const containers = [{ resources: { requests: { cpu: "10m", memory: "64Mi" } }, ...container }];
    const { priorityClassName } = this.context;
    const pod = {
      labels,
      containers,
      spec: { priorityClassName, serviceAccountName: name, restartPolicy: "OnFailure" },
    };
    const metadata = { name, namespace: this.namespace, labels, annotations: NO_WAIT };
    // It stays when done, or a refresh would take it for lost and run it again.
    const spec = { backoffLimit: MOST_RETRIES, template: addonPod(this.context, pod) };
    return this.add(k8s.batch.v1.Job, { metadata, spec }, { deleteBeforeReplace: true, dependsOn: this.dependsOn });
  }
}
