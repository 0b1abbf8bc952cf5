import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import type { Cloud, CloudSettings, Cluster } from "../../clouds";
import { controllerContainers, CSI_CONTROLLER, CSI_PERMISSIONS, CSI_USER, LEADER_PERMISSIONS } from "../../clouds/csi";
import type { NodePlugin, Process, StorageController } from "../../clouds/parts";
import { rulesOf, secretEntries } from "../../clouds/process";
import type { PodSettings } from "../../kubernetes/hosting";
import type { Content } from "../../kubernetes/pod";
import type { Barrier } from "../../runtime/barrier";
import { Component } from "../../runtime/component";
import { addServiceAccount, grant, serviceAccount, type Subject, user } from "../../runtime/rbac";
import { SAFE_TO_EVICT } from "../eviction";
import { addChart } from "../helm";
import { addWorkload } from "../workload";
import { nodeChartValues, nodePod } from "./node-plugin";

export interface CSIDriverArgs extends PodSettings {
  readonly storage: Cloud["storage"];
  readonly settings: CloudSettings;
  readonly cluster: Cluster;
  /** Only the driver's own, if it has any: they are stored inside the shoot. */
  readonly credentials: Readonly<Record<string, pulumi.Input<string>>>;
  /** For their checksum. */
  readonly salt: pulumi.Input<string>;
  readonly chartRepository?: string;
}

/** What a CSI driver has inside the shoot. Its pods are not awaited: there may be no node yet. */
export class CSIDriver extends Component {
  /** With a chart, opens once that is installed or repaired. */
  readonly ready?: Barrier;

  constructor(
    name: string,
    private readonly args: CSIDriverArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("CSIDriver", name, "kube-system", opts);
    const { storage, settings } = args;
    this.add(k8s.storage.v1.CSIDriver, {
      metadata: { name: storage.driver },
      spec: { attachRequired: true, ...storage.spec },
    });
    for (const [configMap, data] of Object.entries(storage.configMaps ?? {})) this.addConfigMap(configMap, data);

    const [controller, node] = [storage.controller(settings, args.cluster), storage.node(settings)];
    const secret = storage.credentials && this.addCredentials(controller, node);
    this.allowController(controller, secret ? this.addAccount(CSI_CONTROLLER) : user(CSI_USER));
    if (secret) this.addController(controller, secret);
    if ("source" in node)
      this.ready = addChart(this, {
        cluster: args,
        name: node.source.chart,
        source: node.source,
        mirror: args.chartRepository,
        values: nodeChartValues(node, args),
      }).ready;
    else this.addNodePlugin(node, secretEntries(node).length > 0 ? secret : undefined);
  }

  private addCredentials(...processes: Process[]): Content {
    const credentials = pulumi.output(this.args.credentials);
    const data = processes.flatMap(secretEntries).map(([key, make]) => [key, credentials.apply(make)] as const);
    return this.addSecret("csi-driver-credentials", Object.fromEntries(data), { salt: this.args.salt });
  }

  private addAccount(name: string): Subject {
    addServiceAccount(this, name);
    return serviceAccount(name);
  }

  private allowController({ permissions, systemPermissions }: Process, subject: Subject): void {
    const binding = { name: CSI_USER, subjects: [subject] };
    grant(this, binding, rulesOf(CSI_PERMISSIONS, permissions));
    grant(this, { ...binding, namespace: this.namespace }, rulesOf(LEADER_PERMISSIONS, systemPermissions));
  }

  private addController(controller: StorageController, secret: Content): void {
    addWorkload(this, this.args, {
      kind: "Deployment",
      name: CSI_CONTROLLER,
      labels: { app: "csi", role: "controller" },
      annotations: SAFE_TO_EVICT,
      containers: controllerContainers(controller, { secret }, this.args),
      spec: { serviceAccountName: CSI_CONTROLLER, priorityClassName: "system-cluster-critical" },
      rollout: { replicas: 1 },
    });
  }

  private addNodePlugin(plugin: NodePlugin, secret: Content | undefined): void {
    const { name = "csi-driver-node", permissions, systemPermissions } = plugin;
    if (permissions) {
      const binding = { name: `system:${name}`, subjects: [this.addAccount(name)] };
      grant(this, binding, rulesOf(permissions));
      if (systemPermissions) grant(this, { ...binding, namespace: this.namespace }, rulesOf(systemPermissions));
    }
    const pod = nodePod(this.args.storage.driver, plugin, secret, this.args);
    const spec = { ...pod.spec, serviceAccountName: permissions && name };
    addWorkload(this, this.args, { ...pod, kind: "DaemonSet", name, spec });
  }
}
