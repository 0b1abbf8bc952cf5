import type * as pulumi from "@pulumi/pulumi";
import { renderFlags } from "../kubernetes/flags";
import type { Hosting } from "../kubernetes/hosting";
import { imageFor } from "../kubernetes/images";
import { probes } from "../kubernetes/pod";
import type { Pki } from "../pki/pki";
import { Component } from "../runtime/component";
import type { Gate } from "../runtime/gate";
import { addDeployment } from "../runtime/workload";
import { AUTOSCALER, KUBECONFIG, KUBECONFIG_FOLDER, MACHINE_GROUP, MACHINE_NAMESPACE } from "./names";

const PORT = 8085;

export interface ClusterAutoscalerArgs extends Hosting {
  readonly pki: Pki;
  readonly internalURL: string;
  /** Default: 1, 2 with high availability, 0 asleep. */
  readonly replicas?: number;
}

/** Sizes the MachineDeployments that carry its annotations. Checked against cluster-autoscaler 1.30.7 to 1.36.0. */
export class ClusterAutoscaler extends Component {
  readonly ready: Gate;

  constructor(name: string, args: ClusterAutoscalerArgs, opts?: pulumi.ComponentResourceOptions) {
    super("ClusterAutoscaler", name, args.namespace, opts);
    const kubeconfig = args.pki.kubeconfig(AUTOSCALER, { user: AUTOSCALER, server: args.internalURL });
    const flags = {
      kubeconfig: KUBECONFIG,
      "cloud-provider": "clusterapi",
      namespace: MACHINE_NAMESPACE,
      "node-group-auto-discovery": `clusterapi:namespace=${MACHINE_NAMESPACE}`,
      address: `:${PORT}`,
      expander: "least-waste",
      // Addons spread over the nodes and would pin each of them; their disruption budgets still count.
      "skip-nodes-with-system-pods": false,
    };
    this.ready = addDeployment(this, args, {
      name: AUTOSCALER,
      replicas: args.replicas,
      minAllowed: { cpu: "20m", memory: "100Mi" },
      pod: {
        selector: { app: AUTOSCALER },
        priority: "gardener-system-300",
        network: ["to-dns", "to-shoot-apiserver", "from-prometheus"],
        containers: [
          {
            name: AUTOSCALER,
            image: imageFor("clusterAutoscaler", args),
            command: ["/cluster-autoscaler", ...renderFlags(flags)],
            // It also names the group in the annotations that it looks for.
            env: [{ name: "CAPI_GROUP", value: MACHINE_GROUP }],
            ports: [{ name: "metrics", containerPort: PORT }],
            ...probes({ port: PORT, live: "/health-check" }),
            resources: { requests: { cpu: "50m", memory: "128Mi" } },
            mounts: { [KUBECONFIG_FOLDER]: { secret: this.addSecret(`${AUTOSCALER}-kubeconfig`, { kubeconfig }) } },
          },
        ],
      },
    }).ready;
  }
}
