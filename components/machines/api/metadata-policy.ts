import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { Component } from "../../runtime/component";
import { MACHINE_NAMESPACE } from "../names";

// Checked against Calico v3.31.7.
const API_VERSION = "crd.projectcalico.org/v1";
const TIER = "seedbed";

/** Calico sets this label on every pod, over the pod's own. It does not see pods in the host's network at all. */
const NAMESPACE_LABEL = "projectcalico.org/namespace";

/** Storage drivers ask which machine they are on. Whoever can start a pod in that namespace can use the host's network anyway. */
const IS_STORAGE_DRIVER = `${NAMESPACE_LABEL} == 'kube-system' && app in {'csi', 'ebs-csi-node'}`;

export interface MetadataPolicyArgs {
  /** Where the cloud serves a machine its user data, as ranges. */
  readonly addresses: readonly string[];
}

/**
 * Keeps pods from their machine's user data, whose token leads to any node's identity. The policy has a tier of its own, ahead of all
 * that NetworkPolicies can allow, and passes all else on to them.
 */
export class MetadataPolicy extends Component {
  constructor(name: string, { addresses }: MetadataPolicyArgs, opts?: pulumi.ComponentResourceOptions) {
    super("MetadataPolicy", name, MACHINE_NAMESPACE, opts);
    // A shoot that falls asleep leaves this component out, and deletions come after its API has stopped.
    const kept = { retainOnDelete: true };
    const tier = this.add(
      k8s.apiextensions.CustomResource,
      { apiVersion: API_VERSION, kind: "Tier", metadata: { name: TIER }, spec: { order: 0, defaultAction: "Pass" } },
      kept,
    );
    // GCP and Azure serve DNS at such an address. Calico takes only one IP family in a rule.
    const refusals = addresses.map((range) => ({
      action: "Deny",
      protocol: "TCP",
      destination: { nets: [range], notPorts: [53] },
    }));
    this.add(
      k8s.apiextensions.CustomResource,
      {
        apiVersion: API_VERSION,
        kind: "GlobalNetworkPolicy",
        // Calico reads the tier from the name.
        metadata: { name: `${TIER}.metadata` },
        spec: {
          tier: TIER,
          order: 1000,
          selector: `has(${NAMESPACE_LABEL}) && !(${IS_STORAGE_DRIVER})`,
          types: ["Egress"],
          // Without the last rule, a node that does not know the tier would drop all traffic.
          egress: [...refusals, { action: "Pass" }],
        },
      },
      { ...kept, dependsOn: [tier] },
    );
  }
}
