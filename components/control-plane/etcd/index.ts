import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { renderFlags } from "../../kubernetes/flags";
import { type Hosting, isHighlyAvailable } from "../../kubernetes/hosting";
import { imageFor } from "../../kubernetes/images";
import { SELECTORS, serviceNames } from "../../kubernetes/names";
import { controlPlanePod, probes } from "../../kubernetes/pod";
import { amountOf } from "../../kubernetes/units";
import type { Pki } from "../../pki/pki";
import { Component, NO_WAIT } from "../../runtime/component";
import type { Gate } from "../../runtime/gate";
import { addDisruptionBudget, addService, rolledOut, WORKLOAD_TIMEOUTS, workloadMetadata } from "../../runtime/workload";
import type { EtcdSpec } from "../../spec/etcd";

const TLS = "/etc/etcd/tls";

export interface EtcdArgs extends Hosting {
  readonly config: EtcdSpec;
  readonly pki: Pki;
  readonly deletionProtection: boolean;
}

/** A shoot's own etcd: one member or three, with mutual TLS. */
export class Etcd extends Component {
  /** For clients in the same namespace. */
  readonly url = "https://etcd-client:2379";
  readonly ready: Gate;

  constructor(name: string, args: EtcdArgs, opts?: pulumi.ComponentResourceOptions) {
    super("Etcd", name, args.namespace, opts);
    const { pki, config, namespace } = args;
    const members = Array.from({ length: isHighlyAvailable(args) ? 3 : 1 }, (_, index) => `etcd-${index}`);
    const peers = serviceNames("etcd-peer", namespace).map((host) => `*.${host}`);
    const usages = ["server", "client"] as const;
    const server = pki.issue("etcd-server", { authority: "etcd", commonName: "etcd-server", usages, hosts: [...serviceNames("etcd-client", namespace), ...peers, "localhost"] });
    const peer = pki.issue("etcd-peer", { authority: "etcd-peer", commonName: "etcd-peer", usages, hosts: peers });
    const secret = this.addSecret("etcd", {
      "ca.crt": pki.bundle("etcd"),
      "server.crt": server.certificate,
      "server.key": server.privateKey,
      "peer-ca.crt": pki.bundle("etcd-peer"),
      "peer.crt": peer.certificate,
      "peer.key": peer.privateKey,
    });
    const selector = SELECTORS.etcd;
    addService(this, { name: "etcd-client", selector, ports: { client: 2379 } });
    addService(this, { name: "etcd-peer", selector, ports: { peer: 2380 }, spec: { clusterIP: "None", publishNotReadyAddresses: true } });

    // A claim template cannot change, so the claims are made here, where they can grow and be protected.
    const claim = { accessModes: ["ReadWriteOnce"], storageClassName: config.storageClass, resources: { requests: { storage: config.storage } } };
    const claims = members.map((member) => this.add(k8s.core.v1.PersistentVolumeClaim, {
      metadata: { name: `data-${member}`, namespace, labels: selector, annotations: NO_WAIT },
      spec: claim,
    }, { protect: args.deletionProtection }));

    const host = (member: string) => `${member}.etcd-peer.${namespace}.svc`;
    const replicas = args.hibernated ? 0 : members.length;
    const statefulSet = this.add(k8s.apps.v1.StatefulSet, {
      metadata: workloadMetadata(this, "etcd", selector),
      spec: {
        replicas,
        serviceName: "etcd-peer",
        podManagementPolicy: "Parallel",
        selector: { matchLabels: selector },
        volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claim }],
        template: controlPlanePod(args, {
          selector,
          priority: "gardener-system-500",
          network: ["to-dns", "from-prometheus"],
          containers: [{
            name: "etcd",
            image: imageFor("etcd", args),
            command: [
              "/usr/local/bin/etcd",
              "--name=$(POD_NAME)",
              `--advertise-client-urls=https://${host("$(POD_NAME)")}:2379`,
              `--initial-advertise-peer-urls=https://${host("$(POD_NAME)")}:2380`,
              ...renderFlags({
                "data-dir": "/var/lib/etcd/data",
                "initial-cluster": members.map((member) => `${member}=https://${host(member)}:2380`).join(","),
                "initial-cluster-token": namespace,
                "listen-client-urls": "https://0.0.0.0:2379",
                "listen-peer-urls": "https://0.0.0.0:2380",
                "listen-metrics-urls": "http://0.0.0.0:2381",
                "client-cert-auth": true,
                "trusted-ca-file": `${TLS}/ca.crt`,
                "cert-file": `${TLS}/server.crt`,
                "key-file": `${TLS}/server.key`,
                "peer-client-cert-auth": true,
                "peer-trusted-ca-file": `${TLS}/peer-ca.crt`,
                "peer-cert-file": `${TLS}/peer.crt`,
                "peer-key-file": `${TLS}/peer.key`,
                "quota-backend-bytes": Math.floor(amountOf(config.quota)),
              }),
            ],
            env: [{ name: "POD_NAME", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }],
            ports: [{ name: "client", containerPort: 2379 }, { name: "peer", containerPort: 2380 }, { name: "health", containerPort: 2381 }],
            ...probes({ port: "health", live: "/livez", ready: "/readyz" }),
            resources: { requests: { cpu: "50m", memory: "128Mi" } },
            mounts: { [TLS]: { secret }, "/var/lib/etcd": { volume: { name: "data" } } },
          }],
        }),
      },
    }, { ...WORKLOAD_TIMEOUTS, dependsOn: claims, ignoreChanges: ["spec.volumeClaimTemplates"] });
    if (members.length > 1) addDisruptionBudget(this, "etcd", selector);
    this.ready = rolledOut(this, statefulSet, { kind: "StatefulSet", namespace, name: "etcd" }, replicas);
  }
}
