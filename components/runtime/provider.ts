import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { Connection } from "./api";
import type { Cluster } from "./cluster";
import { clusterAt } from "./live-cluster";

export interface ClusterProviderArgs {
  readonly connection: pulumi.Output<Connection>;
  /** Never changes for a cluster, so that new credentials or a new address replace nothing. */
  readonly identifier: string;
  readonly settings: k8s.ProviderArgs & { kubeconfig: pulumi.Input<string> };
}

/** A Kubernetes provider that also tells components how to reach its cluster, so they can watch their pods start. */
export class ClusterProvider extends k8s.Provider {
  readonly connection: pulumi.Output<Connection>;
  /** Not `cluster`, which is a setting of the provider. */
  readonly target: Cluster;

  constructor(name: string, args: ClusterProviderArgs, opts?: pulumi.ResourceOptions) {
    super(
      name,
      {
        clusterIdentifier: args.identifier,
        // Replacing a Secret under a fixed name would delete the workloads that mount it; checksums roll them instead.
        enableSecretMutable: true,
        enableConfigMapMutable: true,
        // Lets `up --refresh` take back a field that was edited by hand.
        enablePatchForce: true,
        // A killed run leaves objects that the state does not know yet.
        upsertExistingObjects: true,
        // Set, since the environment could turn it on, and it cannot tell a dead cluster from a network fault.
        deleteUnreachable: false,
        ...args.settings,
      },
      opts,
    );
    this.connection = args.connection;
    this.target = clusterAt(args.connection);
  }
}
