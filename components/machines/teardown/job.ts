import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { literal } from "../../kubernetes/flags";
import type { Hosting } from "../../kubernetes/hosting";
import { imageFor } from "../../kubernetes/images";
import { type Container, controlPlanePod } from "../../kubernetes/pod";
import { Component } from "../../runtime/component";
import { KUBECONFIG, KUBECONFIG_FOLDER } from "../names";
import { POLICY_FOLDER, REFUSE_NEW, TEARDOWN, teardownSteps } from "./steps";

/** For a patch. Made again after a killed run, it would otherwise share its fields with a manager that never lets go. */
export const SOLE_OWNER = { "pulumi.com/patchFieldManager": TEARDOWN, "pulumi.com/patchForce": "true" };

export interface TeardownJobArgs extends Hosting {
  readonly kubeconfig: pulumi.Input<string>;
  /** Options for what must still be there while the shoot is destroyed. */
  readonly lasting: pulumi.CustomResourceOptions;
}

/** The seed's half of a teardown: a CronJob that tries every minute, and the patch that keeps it suspended. */
export class TeardownJob extends Component {
  constructor(name: string, args: TeardownJobArgs, opts?: pulumi.ComponentResourceOptions) {
    super("TeardownJob", name, args.namespace, opts);
    const { kubeconfig, lasting } = args;
    const secret = this.addSecret(`${TEARDOWN}-kubeconfig`, { kubeconfig }, {}, lasting);
    const configMap = this.addConfigMap(TEARDOWN, { "policy.json": JSON.stringify(REFUSE_NEW) }, {}, lasting);
    const mounts = { [KUBECONFIG_FOLDER]: { secret }, [POLICY_FOLDER]: { configMap }, "/tmp": { scratch: "tmp" } };
    const steps = Object.entries(teardownSteps(args.version)).map(([step, words]): Container => ({
      name: step,
      image: imageFor("kubectl", args),
      args: [`--kubeconfig=${KUBECONFIG}`, "--cache-dir=/tmp", ...words.map(literal)],
      resources: { requests: { cpu: "10m", memory: "64Mi" } },
      mounts,
    }));
    const selector = { app: TEARDOWN };
    const template = controlPlanePod(
      { ...args, highAvailability: "none" },
      {
        selector,
        priority: "gardener-system-300",
        network: ["to-dns", "to-shoot-apiserver"],
        initContainers: steps.slice(0, -1),
        containers: steps.slice(-1),
        spec: { restartPolicy: "Never", terminationGracePeriodSeconds: 1 },
      },
    );
    const metadata = { name: TEARDOWN, namespace: this.namespace };
    const spec = {
      schedule: "* * * * *",
      concurrencyPolicy: "Forbid",
      // Lets it start the moment that it is released, for the minute that it has just missed.
      startingDeadlineSeconds: 120,
      jobTemplate: { spec: { backoffLimit: 0, activeDeadlineSeconds: 1200, template } },
    };
    const marks = { labels: { ...args.labels, ...selector }, annotations: args.annotations };
    const job = this.add(k8s.batch.v1.CronJob, { metadata: { ...metadata, ...marks }, spec }, lasting);
    // Deleting a patch takes its fields away again.
    const suspension = { metadata: { ...metadata, annotations: SOLE_OWNER }, spec: { suspend: true } };
    this.add(k8s.batch.v1.CronJobPatch, suspension, { dependsOn: [job] });
  }
}
