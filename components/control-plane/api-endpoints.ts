import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { Family } from "../kubernetes/addresses";
import { Component } from "../runtime/component";
import type { Location } from "./location";

export interface ApiEndpointsArgs {
  readonly location: pulumi.Output<Location>;
  readonly family: Family;
  /** Default: the location's. */
  readonly port?: number;
}

/**
 * What the shoot's `kubernetes` Service leads to. The API server's own reconciler is off: it withdraws its address
 * whenever a replica stops, and here all replicas share one.
 */
export class ApiEndpoints extends Component {
  constructor(name: string, { location, family, port }: ApiEndpointsArgs, opts?: pulumi.ComponentResourceOptions) {
    super("ApiEndpoints", name, "default", opts);
    const metadata = { name: "kubernetes", namespace: this.namespace };
    const ip = location.apply(({ address }) => address ?? "");
    const ports = [{ name: "https", port: port ?? location.port, protocol: "TCP" }];
    this.add(k8s.discovery.v1.EndpointSlice, {
      metadata: { ...metadata, labels: { "kubernetes.io/service-name": "kubernetes" } },
      addressType: family,
      endpoints: [{ addresses: [ip], conditions: { ready: true } }],
      ports,
    });
    // Deprecated, but Prometheus and older network plugins still look for it.
    this.add(k8s.core.v1.Endpoints, {
      metadata: { ...metadata, labels: { "endpointslice.kubernetes.io/skip-mirror": "true" } },
      subsets: [{ addresses: [{ ip }], ports }],
    });
  }
}
