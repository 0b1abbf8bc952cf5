import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { PodSettings } from "../../kubernetes/hosting";
import { Pki } from "../../pki/pki";
import { Component } from "../../runtime/component";
import {
  coreAddonRules,
  type CoreAddonsConfig,
  coreAddonsSchema,
  type CoreAddonsSpec,
  podEncapsulation,
} from "../../spec/core-addons";
import { parseBlock } from "../../spec/parse";
import { refuseErrors } from "../../spec/problems";
import { addCalico } from "./calico";
import { addCoreDNS } from "./coredns";
import { addBlackboxExporter, addNodeExporter, EXPORTER_PRIORITY } from "./exporters";
import { addJoining } from "./joining";
import { addKubeProxy } from "./kube-proxy";
import { addMetricsServer } from "./metrics-server";
import { addNodeLocalDNS } from "./node-local-dns";
import type { NodeEndpoint, Settings } from "./settings";
import { addTunnelAgents } from "./tunnel";

export type { NodeEndpoint };

/** `networks`, `clusterDomain`, `cloud`, `kubeProxy`, `kubelet` and `addons` are a shoot's blocks of those names. */
export interface CoreAddonsArgs extends Omit<CoreAddonsConfig, "version">, PodSettings {
  readonly api: NodeEndpoint;
  /** The certificates, in PEM, that verify kubelets. Default: none is verified. */
  readonly kubeletAuthorities?: pulumi.Input<string>;
  /** Kubelets that join with kubeadm ask for a serving certificate. Default: true with `kubeletAuthorities`. */
  readonly serverTLSBootstrap?: boolean;
  /** The API and the kubelets trust `pki`, so metrics-server logs in with certificates and sends kubelets no token. Default false. */
  readonly clientCertificates?: boolean;
  /** Issues metrics-server's certificate. Default: CAs of the component's own. */
  readonly pki?: Pki;
}

/** What turns a control plane into a cluster that nodes can join and run pods in. It waits for no pod. */
export class CoreAddons extends Component {
  constructor(name: string, args: CoreAddonsArgs, opts?: pulumi.ComponentResourceOptions) {
    const settings: Settings = { ...args, kubelet: undefined, ...validate(name, args) };
    if (args.clientCertificates && !args.pki)
      refuseErrors([
        { path: `${name}.clientCertificates`, message: "needs the control plane's own CAs; pass its `pki`" },
      ]);
    super("CoreAddons", name, "kube-system", opts);
    const { addons, api } = settings;

    addJoining(this, settings);
    if (api.tunnelPort !== undefined) addTunnelAgents(this, settings, api.tunnelPort);
    if (settings.kubeProxy.enabled !== false) addKubeProxy(this, settings);
    const encapsulation = podEncapsulation(settings);
    if (encapsulation) addCalico(this, settings, encapsulation);
    if (addons.coreDNS.enabled !== false) addCoreDNS(this, settings);
    if (addons.nodeLocalDNS.enabled) addNodeLocalDNS(this, settings);
    if (addons.metricsServer.enabled) addMetricsServer(this, settings, args.pki ?? new Pki(name, {}, { parent: this }));

    // For the optional addons.
    this.addPriorityClass("gardener-shoot-system-600", 999999600);
    if (!addons.nodeExporter.enabled && !addons.blackboxExporter.enabled) return;
    const priorityClass = this.addPriorityClass(EXPORTER_PRIORITY, 999999700);
    if (addons.nodeExporter.enabled) addNodeExporter(this, settings, priorityClass);
    if (addons.blackboxExporter.enabled) addBlackboxExporter(this, settings, priorityClass);
  }

  private addPriorityClass(name: string, value: number): pulumi.Resource {
    return this.add(k8s.scheduling.v1.PriorityClass, {
      metadata: { name },
      value,
      description: "For the addons that Seedbed installs.",
    });
  }
}

function validate(
  path: string,
  { version, networks, clusterDomain, cloud, kubeProxy, kubelet, addons }: CoreAddonsConfig,
): CoreAddonsSpec {
  const spec = parseBlock(path, coreAddonsSchema, {
    version,
    networks,
    clusterDomain,
    cloud,
    kubeProxy,
    kubelet,
    addons,
  });
  refuseErrors(coreAddonRules.flatMap((rule) => rule(spec, { path })));
  return spec;
}
