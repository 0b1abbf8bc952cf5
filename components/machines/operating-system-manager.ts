import type * as pulumi from "@pulumi/pulumi";
import type { Hosting } from "../kubernetes/hosting";
import { imageFor } from "../kubernetes/images";
import { type Content, probes } from "../kubernetes/pod";
import type { Pki } from "../pki/pki";
import { Component } from "../runtime/component";
import { allOf, type Gate } from "../runtime/gate";
import { addDeployment } from "../runtime/workload";
import { goFlags, HEALTH_PORT, METRICS_PORT, type NodeConfig, operatingSystemManagerArgs } from "./arguments";
import { KUBECONFIG, KUBECONFIG_FOLDER, MACHINE_NAMESPACE, OSM, OSM_WEBHOOK } from "./names";
import { addWebhook, SERVING_FOLDER } from "./webhook";

/** Fixed in the webhook's source. */
const WEBHOOK_PORT = 9443;
const WEBHOOK_HEALTH_PORT = 8081;

export interface OperatingSystemManagerArgs extends Hosting {
  readonly pki: Pki;
  readonly internalURL: string;
  readonly nodes: NodeConfig;
  /** Of the controller; its webhook runs regardless. Default: 1, 2 with high availability, 0 asleep. */
  readonly replicas?: number;
}

/** Writes the user data that turns a new server into a node. It needs no cloud credentials. */
export class OperatingSystemManager extends Component {
  readonly ready: Gate;

  constructor(name: string, args: OperatingSystemManagerArgs, opts?: pulumi.ComponentResourceOptions) {
    super("OperatingSystemManager", name, args.namespace, opts);
    const image = imageFor("operatingSystemManager", args);
    const controller = addDeployment(this, args, {
      name: OSM,
      replicas: args.replicas,
      minAllowed: { cpu: "50m", memory: "128Mi" },
      pod: {
        selector: { app: OSM },
        priority: "gardener-system-300",
        network: ["to-dns", "to-shoot-apiserver", "from-prometheus"],
        containers: [
          {
            name: OSM,
            image,
            command: ["/usr/local/bin/osm-controller"],
            args: operatingSystemManagerArgs(args.nodes),
            ports: [{ name: "metrics", containerPort: METRICS_PORT }],
            ...probes({ port: HEALTH_PORT, live: "/healthz", ready: "/readyz" }),
            resources: { requests: { cpu: "50m", memory: "128Mi" }, limits: { memory: "512Mi" } },
            mounts: { [KUBECONFIG_FOLDER]: { secret: this.addKubeconfig(OSM, args) }, "/tmp": { scratch: "tmp" } },
          },
        ],
      },
    });
    this.ready = allOf(
      controller.ready,
      addWebhook(this, args, args.pki, {
        container: {
          name: OSM_WEBHOOK,
          image,
          args: goFlags({
            namespace: MACHINE_NAMESPACE,
            "cert-dir": SERVING_FOLDER,
            "health-probe-bind-address": `:${WEBHOOK_HEALTH_PORT}`,
          }),
          env: [{ name: "KUBECONFIG", value: KUBECONFIG }],
          ...probes({ port: WEBHOOK_HEALTH_PORT, live: "/healthz", ready: "/readyz" }),
        },
        port: WEBHOOK_PORT,
        // Its handlers judge only what they are sent, so this user is granted nothing.
        kubeconfig: this.addKubeconfig(OSM_WEBHOOK, args),
        network: ["to-dns", "to-shoot-apiserver"],
      }),
    );
  }

  private addKubeconfig(user: string, { pki, internalURL }: OperatingSystemManagerArgs): Content {
    return this.addSecret(`${user}-kubeconfig`, { kubeconfig: pki.kubeconfig(user, { user, server: internalURL }) });
  }
}
