import type { V1ConfigMap } from "@kubernetes/client-node";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { Component, sha256 } from "../runtime/component";
import { allOf, type Gate, valueOf } from "../runtime/gate";
import { failure } from "../runtime/mode";
import { currentPass } from "../runtime/pass";
import { guardsCredential } from "../spec/credential-guard";
import { manifestsOf } from "../spec/manifests";
import type { ShootSpec } from "../spec/shoot";

const NAME = "seedbed-receipt";

/** Settings that may have to change while the API is down, and that no object inside the shoot follows from. */
const SEED_ONLY: readonly string[] = [
  ...(["deletionProtection", "teardown", "hibernated", "endpoint", "etcd", "placement", "saveMemory"] as const),
  ...(["labels", "annotations", "replicas", "podSecurity", "autoscaler", "hibernation", "maintenance"] as const),
  ...(["size", "highAvailability", "kubeAPIServer", "kubeControllerManager", "kubeScheduler"] as const),
] satisfies (keyof ShootSpec)[];

export interface DeliveryArgs {
  readonly spec: ShootSpec;
  /** What else the objects inside the shoot follow from. */
  readonly surroundings: Readonly<Record<string, unknown>>;
}

/**
 * Proves that a run's changes reach the shoot. A provider that found the API down, as a refresh may before the run mends
 * it, skips every later update with only a warning, and the run would pass for finished.
 */
export class Delivery extends Component {
  readonly ready: Gate;

  constructor(name: string, { spec, surroundings }: DeliveryArgs, opts?: pulumi.ComponentResourceOptions) {
    super("Receipt", name, "kube-system", opts);
    // A setting counts unless it is known not to, so that a new one cannot be forgotten.
    const settings = Object.entries(spec).filter(([key]) => !SEED_ONLY.includes(key));
    const { manifests, deferredManifests } = spec.addons;
    const hasFiles = [...manifests, ...deferredManifests].some((entry) => !("kind" in entry));
    const filed = hasFiles ? [sha256(manifestsOf(spec.addons, "manifests", "deferredManifests"))] : [];
    const checksum = pulumi
      .output([settings, surroundings, spec.kubeAPIServer.verifyKubelets, guardsCredential(spec), ...filed])
      .apply(sha256);
    const receipt = this.add(k8s.core.v1.ConfigMap, {
      metadata: { name: NAME, namespace: this.namespace },
      data: { checksum },
    });
    this.ready =
      spec.hibernated || currentPass().held.includes(name)
        ? allOf(receipt)
        : this.cluster.gate([receipt], async (api) => {
            const live = await api.get<V1ConfigMap>(`/api/v1/namespaces/${this.namespace}/configmaps/${NAME}`);
            if (live?.data?.checksum === (await valueOf(checksum))) return;
            throw failure(
              `shoots.${name}: its control plane works, but the objects inside it are not the ones that the state records, as after a restore ` +
                "or a run that began while its API was down; run `pulumi up --refresh`",
              this,
            );
          });
  }
}
