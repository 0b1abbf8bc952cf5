import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { Hosting } from "../kubernetes/hosting";
import { imageFor } from "../kubernetes/images";
import { hardenedPod } from "../kubernetes/pod";
import { Component, NO_WAIT, sha256 } from "../runtime/component";

const NAME = "destroy-lock";
/** Kubernetes' own `progressDeadlineSeconds`. */
const DEFAULT_DEADLINE = 600;
const MARKS = 1_000_000_000;

export interface DestroyLockArgs extends Hosting {
  /** Differs for each revision of the shoot, and for each state that has begun to run it. */
  readonly stateRevision: pulumi.Output<string>;
}

/**
 * Keeps an older state from destroying a shoot that a newer one runs. A destroy runs none of the program, so the seed's
 * API server has to refuse it. The lock is a Deployment without pods, as that has a rule between two fields:
 * `progressDeadlineSeconds` must exceed `minReadySeconds`. Deleting a patch removes the fields that it still owns.
 *
 * 1. The mark is a large `minReadySeconds`. Each revision sets another, under a new field manager, so only the newest
 *    state can remove it.
 * 2. The bolt is a larger deadline, which every state can remove. While the mark is there, that is invalid.
 *
 * They are deleted in this order, before all else of the shoot. A refusal changes nothing, and a refresh does not get round it.
 */
export class DestroyLock extends Component {
  constructor(name: string, args: DestroyLockArgs, opts: pulumi.ComponentResourceOptions) {
    super("DestroyLock", name, args.namespace, { ...opts, deletedWith: undefined });
    const { namespace } = args;
    const selected = { app: NAME };
    const labels = { ...args.labels, ...selected };
    const annotations = { ...args.annotations, ...NO_WAIT };
    const resources = { requests: { cpu: "1m", memory: "8Mi" } };
    const pod = { labels, containers: [{ name: "pause-container", image: imageFor("pause", args), resources }] };
    // A patch, so that nothing counts it among the workloads. One that owns the selector cannot be deleted, so it stays until the namespace goes.
    const lock = new k8s.apps.v1.DeploymentPatch(
      `${name}/${NAME}`,
      {
        metadata: { name: NAME, namespace, labels, annotations },
        spec: { replicas: 0, paused: true, selector: { matchLabels: selected }, template: hardenedPod(args, pod) },
      },
      { parent: this, retainOnDelete: true },
    );
    const metadata = { name: NAME, namespace, annotations: NO_WAIT };
    // Its name is all that the engine's error can say.
    const bolt = new k8s.apps.v1.DeploymentPatch(
      `${name}/if deleting this fails, a newer state may run the shoot; see An older state in operations.md`,
      {
        metadata: { ...metadata, annotations: { ...NO_WAIT, "pulumi.com/patchFieldManager": NAME } },
        spec: { progressDeadlineSeconds: DEFAULT_DEADLINE + MARKS },
      },
      { parent: this, dependsOn: [lock] },
    );
    const mark = args.stateRevision.apply((id) => DEFAULT_DEADLINE + (parseInt(sha256(id).slice(0, 12), 16) % MARKS));
    new k8s.apps.v1.DeploymentPatch(
      `${name}/${NAME}/mark`,
      { metadata, spec: { minReadySeconds: mark } },
      { parent: this, dependsOn: [bolt], replacementTrigger: mark },
    );
  }
}
