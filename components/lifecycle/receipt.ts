import type { V1ConfigMap } from "@kubernetes/client-node";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { Component, sha256 } from "../runtime/component";
import { type Gate, gateOn } from "../runtime/gate";
import { failure } from "../runtime/mode";

const NAME = "seedbed-receipt";

export interface ReceiptArgs {
  /** What the objects inside the shoot follow from. */
  readonly inputs: Readonly<Record<string, unknown>>;
  readonly hibernated: boolean;
}

/**
 * Proves that a run's changes reach the shoot. A provider that found the API down, as a refresh may before the run mends
 * it, skips every later update with only a warning, and the run would pass for finished.
 */
export class Receipt extends Component {
  readonly ready: Gate;

  constructor(name: string, { inputs, hibernated }: ReceiptArgs, opts?: pulumi.ComponentResourceOptions) {
    super("Receipt", name, "kube-system", opts);
    const checksum = pulumi.output(inputs).apply(sha256);
    const receipt = this.add(k8s.core.v1.ConfigMap, {
      metadata: { name: NAME, namespace: this.namespace },
      data: { checksum },
    });
    const connection = hibernated
      ? undefined
      : this.connection && pulumi.all([this.connection, checksum]).apply(([known, wanted]) => ({ ...known, wanted }));
    this.ready = gateOn([receipt], connection, async (api, { wanted }) => {
      if (
        (await api.get<V1ConfigMap>(`/api/v1/namespaces/${this.namespace}/configmaps/${NAME}`))?.data?.checksum ===
        wanted
      )
        return;
      throw failure(
        `shoots.${name}: its control plane works, but the objects inside it are not the ones that the state records, as after a restore ` +
          "or a run that began while its API was down; run `pulumi up --refresh`",
        this,
      );
    });
  }
}
