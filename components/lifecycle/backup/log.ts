import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { BACKUP_LOG } from "../../kubernetes/etcd";
import type { Hosting } from "../../kubernetes/hosting";
import { controlPlanePod } from "../../kubernetes/pod";
import { Component } from "../../runtime/component";
import type { Barrier } from "../../runtime/barrier";
import { waitForRollout } from "../../runtime/rollout";
import { workloadMetadata } from "../../runtime/workload";
import { type AgentFiles, logPod } from "./pods";

const READY_SECONDS = 60;

/** Copies each write of a shoot's etcd into its bucket. It runs apart from etcd, to outlive a member and its volume. */
export class BackupLog extends Component {
  readonly ready: Barrier;

  constructor(name: string, args: Hosting & { readonly files: AgentFiles }, opts?: pulumi.ComponentResourceOptions) {
    super("BackupLog", name, args.namespace, opts);
    const pod = logPod(args, args.files);
    const replicas = args.hibernated ? 0 : 1;
    const deployment = this.add(k8s.apps.v1.Deployment, {
      metadata: workloadMetadata(this, args, BACKUP_LOG, pod.selector),
      spec: {
        replicas,
        revisionHistoryLimit: 1,
        selector: { matchLabels: pod.selector },
        strategy: { type: "Recreate" },
        template: controlPlanePod({ ...args, highAvailability: "none" }, pod),
      },
    });
    // Only a warning, or a store that is down would fail every run.
    this.ready = this.cluster.barrier([deployment], async (seed) => {
      const ref = { kind: "Deployment", namespace: this.namespace, name: BACKUP_LOG } as const;
      const problem = await waitForRollout(seed, ref, replicas, { seconds: READY_SECONDS });
      if (problem) await pulumi.log.warn(`shoots.${name}.etcd.backup.continuous: ${problem}`, this);
    });
  }
}
