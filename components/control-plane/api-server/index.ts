import * as pulumi from "@pulumi/pulumi";
import { hostAndPort, nthAddress } from "../../kubernetes/addresses";
import { heapVariables, type Hosting, proxyVariables } from "../../kubernetes/hosting";
import { imageFor } from "../../kubernetes/images";
import { API_SERVER, KUBELET_CLIENT_USER, SELECTORS, serviceNames, VERSION_LABEL } from "../../kubernetes/names";
import {
  type Container,
  CONTAINER_SECURITY,
  type Content,
  type Mount,
  POD_SECURITY,
  probes,
} from "../../kubernetes/pod";
import type { Certificate, Pki } from "../../pki/pki";
import type { Barrier } from "../../runtime/barrier";
import { Component } from "../../runtime/component";
import { addDeployment } from "../../runtime/workload";
import { encryptedBesideSecrets, serversOf } from "../../spec/control-plane";
import { EXTRA_FILES } from "../../spec/managed-flags";
import { isReference } from "../../spec/references";
import { mapValues } from "../../spec/values";
import type { Endpoint } from "../endpoint";
import { configFiles, encryptionFile } from "./files";
import { apiServerCommand, type ApiServerSettings, CONFIG, KEYS } from "./flags";
import { gateSidecar } from "./gate";
import { SOCKET_MOUNT, tunnelSidecar } from "./tunnel";
import { webhookFiles, WEBHOOKS } from "./webhooks";

const NAME = "kube-apiserver";
const DIRECT_HOSTS = ["etcd-client", ".svc", ".cluster.local", "localhost", "127.0.0.1", "::1"];

export interface KubeAPIServerArgs extends Hosting, ApiServerSettings {
  readonly pki: Pki;
  readonly endpoint: Endpoint;
  /** Its pods may be made before, and wait for etcd by themselves. */
  readonly etcdReady: Barrier;
  /** What references in `config` name. */
  readonly credentials: Readonly<Record<string, pulumi.Input<string>>>;
  /** The shoot's own ranges, which the tunnel reaches and no proxy does. */
  readonly ranges: readonly string[];
  /** For a shoot that the router leads to. */
  readonly gate?: { readonly sourceRanges: readonly string[] };
}

export class KubeAPIServer extends Component {
  /** Opens when every replica serves the current version and settings. */
  readonly ready: Barrier;

  constructor(name: string, args: KubeAPIServerArgs, opts?: pulumi.ComponentResourceOptions) {
    super("KubeAPIServer", name, args.namespace, opts);
    const { pki, endpoint, workerless } = args;
    const hosts = endpoint.location.apply(({ host, alias, address, others = [] }) =>
      [alias, host, address, ...others].filter((name) => name !== undefined),
    );
    const gate = args.gate ? [gateSidecar(this, { ...args, ...args.gate, port: endpoint.port })] : [];
    const tunnel = workerless ? [] : [tunnelSidecar(this, { ...args, pki, hosts, internalURL: endpoint.internalURL })];
    this.ready = addDeployment(this, args, {
      name: NAME,
      needs: args.etcdReady,
      spec: { strategy: { type: "RollingUpdate", rollingUpdate: { maxSurge: "100%", maxUnavailable: 0 } } },
      minAllowed: { cpu: "100m", memory: "256Mi" },
      pod: {
        selector: SELECTORS.apiServer,
        labels: { [VERSION_LABEL]: args.version },
        priority: "gardener-system-500",
        // Never the private path: a shoot's users can register a webhook with any URL, which is dialled from the seed.
        network: ["to-dns", "to-etcd", "to-shoot-apiserver", "from-prometheus", "to-public-networks"],
        containers: [this.server(args, this.addKeys(args, hosts)), ...tunnel, ...gate],
        spec: {
          terminationGracePeriodSeconds: args.drainSeconds && args.drainSeconds + 25,
          // The sysctl lets a user other than root listen on 443.
          securityContext: { ...POD_SECURITY, sysctls: [{ name: "net.ipv4.ip_unprivileged_port_start", value: "0" }] },
        },
      },
    });
  }

  private server(args: KubeAPIServerArgs, secret: Content): Container {
    const { endpoint, workerless } = args;
    const proxy = serversOf(args.config).length > 0 ? args.proxy : undefined;
    return {
      name: NAME,
      image: imageFor("kubeAPIServer", args),
      command: [
        ...apiServerCommand(args, endpoint.port),
        ...(workerless ? [] : [pulumi.interpolate`--advertise-address=${endpoint.location.address}`]),
        // The URL of the service accounts' keys would otherwise be the node proxy's address with the API's port.
        ...(endpoint.nodeProxy && !args.config.extraArgs["external-hostname"]
          ? [endpoint.location.apply(({ host, port }) => `--external-hostname=${hostAndPort(host, port)}`)]
          : []),
      ],
      env: [...heapVariables(args, "apiServer"), ...proxyVariables(proxy, [...DIRECT_HOSTS, ...args.ranges])],
      ports: [{ name: "https", containerPort: endpoint.port }],
      ...probes({ port: "https", scheme: "HTTPS", live: "/livez?exclude=etcd", ready: "/readyz" }),
      // The image's binary carries this capability, and cannot be executed where it is dropped.
      securityContext: { ...CONTAINER_SECURITY, capabilities: { drop: ["ALL"], add: ["NET_BIND_SERVICE"] } },
      resources: { requests: { cpu: "100m", memory: "512Mi" } },
      mounts: {
        [KEYS]: { secret },
        [CONFIG]: { configMap: this.addConfigMap(`${NAME}-config`, configFiles(args)) },
        ...(!workerless && SOCKET_MOUNT),
        ...this.addUsersFiles(args),
      },
    };
  }

  private addUsersFiles({ config, credentials, pki }: KubeAPIServerArgs): Record<string, Mount> {
    const [webhooks, given] = [webhookFiles(config, credentials), config.files ?? {}];
    const files = mapValues(given, (file) => (isReference(file) ? (credentials[file.fromCredentials] ?? "") : file));
    const secret = (name: string, data: typeof files) => ({
      secret: this.addSecret(`${NAME}-${name}`, data, { salt: pki.checksumSalt() }),
    });
    return {
      ...(Object.keys(webhooks).length > 0 && { [WEBHOOKS]: secret("webhooks", webhooks) }),
      ...(Object.keys(files).length > 0 && {
        // Where none is secret, a change can show in the diff.
        [EXTRA_FILES]: Object.values(given).some(isReference)
          ? secret("files", files)
          : { configMap: this.addConfigMap(`${NAME}-files`, files) },
      }),
    };
  }

  private addKeys(args: KubeAPIServerArgs, external: pulumi.Output<string[]>): Content {
    const { pki } = args;
    const internal = [
      ...serviceNames(API_SERVER, args.namespace),
      ...serviceNames("kubernetes", "default", args.clusterDomain),
      ...args.services.map((range) => nthAddress(range, 1)),
    ];
    const hosts = external.apply((names) => [...internal, ...names, ...args.config.extraSANs]);
    const files = (stem: string, { certificate, privateKey }: Certificate) => ({
      [`${stem}.crt`]: certificate,
      [`${stem}.key`]: privateKey,
    });
    const usages = ["client"] as const;
    return this.addSecret(NAME, {
      ...files("server", pki.issue(NAME, { authority: "cluster", commonName: NAME, usages: ["server"], hosts })),
      ...files("etcd-client", pki.issue("etcd-client", { authority: "etcd", commonName: "etcd-client", usages })),
      ...files(
        "front-proxy-client",
        pki.issue("front-proxy-client", { authority: "front-proxy", commonName: "system:kube-aggregator", usages }),
      ),
      // Kubelets check their clients against the CA that they were given for the API: the cluster's.
      ...(!args.workerless &&
        files(
          "kubelet-client",
          pki.issue("kubelet-client", { authority: "cluster", commonName: KUBELET_CLIENT_USER, usages }),
        )),
      "client-ca.crt": pki.bundle("client"),
      "etcd-ca.crt": pki.bundle("etcd"),
      "front-proxy-ca.crt": pki.bundle("front-proxy"),
      "service-account.key": pki.serviceAccountKey.privateKey,
      "service-account.pub": pki.serviceAccountKey.publicKeys,
      "encryption.yaml": pulumi
        .output(pki.encryptionKeys)
        .apply((keys) => encryptionFile(keys, encryptedBesideSecrets(args.config))),
    });
  }
}
