import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { Hosting } from "../../kubernetes/hosting";
import type { Pki } from "../../pki/pki";
import { Component } from "../../runtime/component";
import { allOf, type Barrier } from "../../runtime/barrier";
import { failure } from "../../runtime/mode";
import { grant, user } from "../../runtime/rbac";
import { MACHINE_NAMESPACE } from "../names";
import { SOLE_OWNER, TeardownJob } from "./job";
import { TEARDOWN, TEARDOWN_RULES } from "./steps";

export interface TeardownArgs extends Hosting {
  readonly pki: Pki;
  readonly internalURL: string;
  /** How long a destroy waits for it. */
  readonly timeout: string;
  /** What is deleted only with the whole shoot, such as its namespace on the seed. */
  readonly home: pulumi.Resource | undefined;
  /** Refuse a destroy. It holds from the moment that the teardown is stood down, even if the run then fails. */
  readonly protect: boolean;
  /** Options for its part on the seed. */
  readonly onSeed: (after: Barrier) => pulumi.ComponentResourceOptions;
}

/**
 * Deletes a shoot's load balancers, disks and machines when the whole shoot goes. A destroy runs none of the program,
 * so the order of deletions has to do it:
 *
 * 1. The probe goes. Without an API that fails, and nothing else has been touched.
 * 2. The marker's finalizer is taken off, unless the shoot's namespace goes in the same run.
 * 3. The CronJob's suspension is taken off.
 * 4. The marker goes. If it still has its finalizer it lingers, which is what the job looks for, until the job frees it.
 *
 * So it takes a deletion in each of two clusters, and any run that keeps the namespace disarms it first.
 */
export class Teardown extends Component {
  readonly ready: Barrier;

  constructor(name: string, args: TeardownArgs, opts?: pulumi.ComponentResourceOptions) {
    super("Teardown", name, MACHINE_NAMESPACE, opts);
    const lasting = { deletedWith: args.home };
    // Deleted in the foreground, the marker would linger for a moment even without the finalizer.
    const metadata = {
      name: TEARDOWN,
      namespace: this.namespace,
      annotations: { "pulumi.com/deletionPropagationPolicy": "background" },
    };
    grant(this, { name: TEARDOWN, subjects: [user(TEARDOWN)] }, TEARDOWN_RULES, lasting);
    const marker = this.add(k8s.core.v1.ConfigMap, { metadata }, { customTimeouts: { delete: args.timeout } });
    const kubeconfig = args.pki.kubeconfig(TEARDOWN, { user: TEARDOWN, server: args.internalURL });
    const job = new TeardownJob(
      name,
      { ...args, kubeconfig, lasting },
      args.onSeed(args.hibernated ? allOf(marker) : this.intact(marker)),
    );
    const finalizer = this.add(
      k8s.core.v1.ConfigMapPatch,
      {
        metadata: { ...metadata, annotations: SOLE_OWNER, finalizers: ["seedbed.io/teardown"] },
      },
      { ...lasting, dependsOn: [job] },
    );
    // Its name is all that the engine's error can say about what a dead API leaves behind.
    const probe = { ...metadata, name: "machines-disks-and-load-balancers" };
    this.ready = allOf(
      job,
      this.add(k8s.core.v1.ConfigMap, { metadata: probe }, { dependsOn: [finalizer], protect: args.protect }),
    );
  }

  /** A new CronJob is not suspended for an instant, so none is made while the marker would let it act. */
  private intact(marker: pulumi.Resource): Barrier {
    return this.cluster.barrier([marker], async (api) => {
      const live = await api.get("ConfigMap", { namespace: this.namespace, name: TEARDOWN });
      if (!live?.metadata?.deletionTimestamp) return;
      throw failure(
        `shoots.${this.label}: its ConfigMap ${TEARDOWN} was deleted, by hand or by a destroy that did not finish. To keep the shoot, run in it:\n` +
          `  kubectl --namespace ${this.namespace} patch configmap ${TEARDOWN} --type merge --patch '{"metadata":{"finalizers":null}}'\n` +
          `  kubectl delete --ignore-not-found validatingadmissionpolicybinding ${TEARDOWN}\n` +
          "and then `pulumi up --refresh`.",
        marker,
      );
    });
  }
}
