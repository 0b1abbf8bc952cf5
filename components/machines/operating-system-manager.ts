import type * as pulumi from "@pulumi/pulumi";
import { imageFor } from "../kubernetes/images";
import { probes } from "../kubernetes/pod";
import { Component } from "../runtime/component";
import { allOf, type Barrier } from "../runtime/barrier";
import { type NodeConfig, operatingSystemManagerArgs } from "./arguments";
import { KUBECONFIG, MACHINE_NAMESPACE, OSM, OSM_WEBHOOK } from "./names";
import { HEALTH_PORT, goFlags, METRICS_PORT } from "./release";
import { addKubeconfig, addShootController, type ShootControllerArgs } from "./shoot-controller";
import { addWebhook, SERVING_FOLDER } from "./webhook";

/** Fixed in the webhook's source. */
const WEBHOOK_PORT = 9443;
const WEBHOOK_HEALTH_PORT = 8081;

export interface OperatingSystemManagerArgs extends ShootControllerArgs {
  readonly nodes: NodeConfig;
}

/** Writes the user data that turns a new server into a node. It needs no cloud credentials. */
export class OperatingSystemManager extends Component {
  readonly ready: Barrier;

  constructor(name: string, args: OperatingSystemManagerArgs, opts?: pulumi.ComponentResourceOptions) {
    super("OperatingSystemManager", name, args.namespace, opts);
    const image = imageFor("operatingSystemManager", args);
    const controller = addShootController(this, args, {
      name: OSM,
      image,
      command: ["/usr/local/bin/osm-controller"],
      args: operatingSystemManagerArgs(args.nodes),
      ports: [{ name: "metrics", containerPort: METRICS_PORT }],
      ...probes({ port: HEALTH_PORT, live: "/healthz", ready: "/readyz" }),
      resources: { requests: { cpu: "50m", memory: "128Mi" }, limits: { memory: "512Mi" } },
      minAllowed: { cpu: "50m", memory: "128Mi" },
      mounts: { "/tmp": { scratch: "tmp" } },
    });
    const webhook = addWebhook(this, args, {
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
      // Its handlers validate only what they are sent, so this user is granted nothing.
      kubeconfig: addKubeconfig(this, OSM_WEBHOOK, args),
      network: ["to-dns", "to-shoot-apiserver"],
    });
    this.ready = allOf(controller, webhook);
  }
}
