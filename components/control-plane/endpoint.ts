import type { CoreV1Event, V1Node, V1Service } from "@kubernetes/client-node";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { hostAndPort } from "../kubernetes/addresses";
import { FIXED_ANNOTATIONS } from "../kubernetes/load-balancers";
import { API_SERVER, SELECTORS } from "../kubernetes/names";
import { unlessEmpty } from "../kubernetes/pod";
import { KubeApi, waitUntil } from "../runtime/api";
import { Component, NO_WAIT } from "../runtime/component";
import { liveOptions } from "../runtime/live-options";
import { failure, isDeploying, isOffline, unknownInPreview } from "../runtime/mode";
import { workloadPath } from "../runtime/rollout";
import type { EndpointSpec } from "../spec/endpoint";
import { type EndpointRequest, locate, type Location, type Reported } from "./location";

/** Clouds take minutes to hand out a load balancer. */
const ADDRESS_SECONDS = 300;

export interface EndpointArgs extends Omit<EndpointRequest, "config"> {
  readonly namespace: string;
  readonly config: Omit<EndpointSpec, "host" | "address"> & {
    host?: pulumi.Input<string>;
    address?: pulumi.Input<string>;
  };
}

/** The Service in front of a shoot's API servers and tunnel, and the addresses at which it is found. */
export class Endpoint extends Component {
  readonly location: pulumi.Output<Location>;
  /** The API's URL for users and nodes. */
  readonly url: pulumi.Output<string>;
  /** The API's URL for pods in the control plane's namespace. */
  readonly internalURL: string;
  /** The port of the Service, and of the API server behind it. */
  readonly port: number;

  constructor(name: string, args: EndpointArgs, opts?: pulumi.ComponentResourceOptions) {
    super("Endpoint", name, args.namespace, opts);
    const { config } = args;
    const service = this.addService(args);
    const request = pulumi.output({ ...args, config });
    // Going through the id keeps the address unknown in a first preview, so that no provider dials it.
    const located = pulumi.all([request, this.connection, service.id]).apply(async ([known, connection]) => {
      if (!connection || isOffline()) return locate(known, undefined);
      const reported = await this.watch(await KubeApi.connect(connection), known);
      return reported ? locate(known, reported) : unknownInPreview<Location>();
    });
    this.location = pulumi.unsecret(located) as pulumi.Output<Location>;
    this.url = this.location.apply(({ host, port }) => `https://${hostAndPort(host, port)}`);
    this.internalURL = `https://${API_SERVER}:${config.port}`;
    this.port = config.port;
  }

  private addService({ config, workerless }: EndpointArgs): k8s.core.v1.Service {
    const isNodePort = config.serviceType === "NodePort";
    const port = (portName: string, number: number, nodePort?: number) => ({
      name: portName,
      port: number,
      targetPort: portName,
      protocol: "TCP",
      nodePort: isNodePort ? nodePort : undefined,
    });
    return this.add(
      k8s.core.v1.Service,
      {
        metadata: {
          name: API_SERVER,
          namespace: this.namespace,
          labels: SELECTORS.apiServer,
          annotations: { ...config.annotations, ...NO_WAIT },
        },
        spec: {
          type: config.serviceType,
          selector: SELECTORS.apiServer,
          ipFamilyPolicy: "PreferDualStack",
          ports: [
            port("https", config.port, config.nodePort),
            ...(workerless ? [] : [port("tunnel", config.tunnelPort, config.tunnelNodePort)]),
          ],
          ...(config.serviceType === "LoadBalancer" && {
            loadBalancerSourceRanges: unlessEmpty(config.sourceRanges),
            loadBalancerClass: config.loadBalancerClass,
          }),
        },
      },
      config.serviceType === "LoadBalancer" ? this.replacement() : {},
    );
  }

  /**
   * Some settings need a new load balancer. Once an API server exists, the engine would delete all that names the address
   * along with the Service, so from then on the preflight refuses such a change and says how to make it.
   */
  private replacement(): pulumi.CustomResourceOptions {
    const replaceOnChanges = [
      ...FIXED_ANNOTATIONS.map((key) => `metadata.annotations["${key}"]`),
      "spec.loadBalancerClass",
    ];
    return liveOptions(this, async (seed) => {
      const apiServer = await seed.get(
        workloadPath({ kind: "Deployment", namespace: this.namespace, name: API_SERVER }),
      );
      return apiServer ? undefined : { replaceOnChanges };
    });
  }

  /** Undefined in a preview of a change that the live Service does not show yet. */
  private async watch(api: KubeApi, { config, path, workerless }: EndpointRequest): Promise<Reported | undefined> {
    let reported: Reported | undefined;
    const missing = await waitUntil(isDeploying() ? ADDRESS_SECONDS : 0, async () => {
      const { spec, status } = await api.send<V1Service>(
        "GET",
        `/api/v1/namespaces/${this.namespace}/services/${API_SERVER}`,
      );
      const nodePort = (portName: string) => spec?.ports?.find(({ name }) => name === portName)?.nodePort;
      if (spec?.type !== config.serviceType || spec.ports?.length !== (workerless ? 1 : 2)) return "it is not updated";
      const hosts = {
        ClusterIP: () => spec.clusterIPs ?? [],
        NodePort: () => (config.address ? [] : oldestNodeAddresses(api)),
        // A given address is all that is needed, and some load balancers never report one.
        LoadBalancer: () =>
          config.address
            ? []
            : (status?.loadBalancer?.ingress ?? []).flatMap(({ ip, hostname }) => [ip ?? [], hostname ?? []].flat()),
      };
      const found = await hosts[config.serviceType]();
      if (found.length === 0 && !config.address) return "it has no address";
      reported = { hosts: found, nodePort: nodePort("https"), tunnelNodePort: nodePort("tunnel") };
      return undefined;
    });
    if (!missing || !isDeploying()) return reported;
    const said = [missing, ...(await this.lastWarning(api))].join(": ");
    throw failure(
      `${path}.serviceType: the ${config.serviceType} Service ${API_SERVER} is not usable (${said}); see ` +
        `\`kubectl --namespace ${this.namespace} describe service ${API_SERVER}\`, and use NodePort on a seed that has no load balancers`,
      this,
    );
  }

  /** What the seed's load balancer controller last said of the Service, if the caller may read it. */
  private async lastWarning(api: KubeApi): Promise<string[]> {
    const events = await api.list<CoreV1Event>(`/api/v1/namespaces/${this.namespace}/events`).catch(() => []);
    const warnings = events.filter(
      ({ type, involvedObject }) => type === "Warning" && involvedObject.kind === "Service",
    );
    return warnings.slice(-1).map(({ message }) => message ?? "");
  }
}

/** The oldest node is the likeliest to stay, and the same one on every run. */
async function oldestNodeAddresses(api: KubeApi): Promise<string[]> {
  const age = (node: V1Node) => `${String(node.metadata?.creationTimestamp)} ${node.metadata?.name}`;
  const [oldest] = (await api.list<V1Node>("/api/v1/nodes")).sort((a, b) => age(a).localeCompare(age(b)));
  return ["ExternalIP", "InternalIP"].flatMap((wanted) =>
    (oldest?.status?.addresses ?? []).filter(({ type }) => type === wanted).map(({ address }) => address),
  );
}
