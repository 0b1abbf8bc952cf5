import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { FIXED_ANNOTATIONS } from "../kubernetes/load-balancers";
import { API_SERVER, SELECTORS } from "../kubernetes/names";
import { unlessEmpty } from "../kubernetes/pod";
import type { KubeApi } from "../runtime/api";
import { Component, NO_WAIT } from "../runtime/component";
import { failure, unknownInPreview } from "../runtime/mode";
import { waitUntil } from "../runtime/wait";
import { type EndpointSpec, serviceTypeOf } from "../spec/endpoint";
import { type EndpointRequest, locate, type Location, type Reported, urlOf } from "./location";
import { ADDRESS_SECONDS, readService, whyUnusable } from "./service";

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
  /** Whether pods reach the API through the node proxy. */
  readonly nodeProxy: boolean;

  constructor(name: string, args: EndpointArgs, opts?: pulumi.ComponentResourceOptions) {
    super("Endpoint", name, args.namespace, opts);
    const { config } = args;
    const service = this.addService(args);
    const request = pulumi.output({ ...args, config });
    // Going through the id keeps the address unknown in a first preview, so that no provider dials it.
    const located = pulumi
      .all([request, service.id])
      .apply(([known]) =>
        this.cluster
          .read((api) => this.watch(api, known), undefined)
          .apply((reported) =>
            reported || !this.cluster.isLive ? locate(known, reported) : unknownInPreview<Location>(),
          ),
      );
    this.location = pulumi.unsecret(located);
    this.url = this.location.apply(urlOf);
    this.internalURL = `https://${API_SERVER}:${config.port}`;
    this.port = config.port;
    this.nodeProxy = args.nodeProxy ?? false;
  }

  private addService({ config, workerless }: EndpointArgs): k8s.core.v1.Service {
    const type = serviceTypeOf(config);
    const isNodePort = type === "NodePort";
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
          type,
          selector: SELECTORS.apiServer,
          ipFamilyPolicy: "PreferDualStack",
          ports: [
            port("https", config.port, config.nodePort),
            ...(workerless ? [] : [port("tunnel", config.tunnelPort, config.tunnelNodePort)]),
          ],
          ...(type === "LoadBalancer" && {
            loadBalancerSourceRanges: unlessEmpty(config.sourceRanges),
            loadBalancerClass: config.loadBalancerClass,
          }),
        },
      },
      type === "LoadBalancer" ? this.replacement() : {},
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
    return this.cluster.options(async (seed) => {
      const apiServer = await seed.get("Deployment", { namespace: this.namespace, name: API_SERVER });
      return apiServer ? undefined : { replaceOnChanges };
    });
  }

  /** Undefined in a preview of a change that the live Service does not show yet. */
  private async watch(api: KubeApi, request: EndpointRequest): Promise<Reported | undefined> {
    const { config, path } = request;
    const isPreview = pulumi.runtime.isDryRun();
    let reported: Reported | undefined;
    const missing = await waitUntil(isPreview ? 0 : ADDRESS_SECONDS, async () => {
      reported = await readService(api, this.namespace, request);
      return undefined;
    });
    if (!missing || isPreview) return reported;
    const service = { namespace: this.namespace, name: API_SERVER, type: serviceTypeOf(config) };
    throw failure(`${path}.serviceType: ${await whyUnusable(api, service, missing)}`, this);
  }
}
