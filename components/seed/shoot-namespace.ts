import type { V1Secret } from "@kubernetes/client-node";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import type { Labels } from "../kubernetes/names";
import { KubeApi } from "../runtime/api";
import { Component } from "../runtime/component";
import { allOf, type Gate } from "../runtime/gate";
import { failure, isOffline, placeholder } from "../runtime/mode";
import type { SeedSpec } from "../spec/seed";
import { holdSeedSystem, requirePriorityClasses } from "./priority-classes";

export interface ShootNamespaceArgs {
  readonly namespace: string;
  readonly deletionProtection: boolean;
  readonly seed: SeedSpec;
  readonly labels: Labels;
}

/** A shoot's place on the seed. Deleting it deletes the control plane and its volumes. */
export class ShootNamespace extends Component {
  readonly resource: k8s.core.v1.Namespace;
  /** Opens when pods can be started in it. */
  readonly ready: Gate;

  constructor(
    name: string,
    { namespace, deletionProtection, seed, labels: asked }: ShootNamespaceArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("ShootNamespace", name, namespace, opts);
    const labels = {
      ...asked,
      "gardener.cloud/role": "shoot",
      "seedbed.io/shoot": name,
      "pod-security.kubernetes.io/enforce": "restricted",
    };
    this.resource = this.add(
      k8s.core.v1.Namespace,
      { metadata: { name: namespace, labels } },
      { protect: deletionProtection },
    );
    holdSeedSystem(this, this.resource);
    for (const secret of seed.imagePullSecrets) {
      const data = { ".dockerconfigjson": this.readPullSecret(seed.namespace, secret) };
      this.addSecret(secret, data, { type: "kubernetes.io/dockerconfigjson" }, { dependsOn: [this.resource] });
    }
    this.ready = requirePriorityClasses(this, allOf(this));
  }

  private readPullSecret(namespace: string, name: string): pulumi.Input<string> {
    if (!this.connection || isOffline()) return placeholder(`pull secret ${name}`);
    return pulumi.secret(
      this.connection.apply(async (connection) => {
        const secret = await (
          await KubeApi.connect(connection)
        ).get<V1Secret>(`/api/v1/namespaces/${namespace}/secrets/${name}`);
        const content = secret?.data?.[".dockerconfigjson"];
        if (content) return Buffer.from(content, "base64").toString();
        throw failure(
          `seed.imagePullSecrets: the seed has no registry Secret "${name}" in namespace ${namespace}; ` +
            `create it with \`kubectl --namespace ${namespace} create secret docker-registry ${name} ...\``,
          this,
        );
      }),
    );
  }
}
