import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { GATE, ROUTE_LABEL, routeName, ROUTER_NOTES } from "../kubernetes/routing";
import { Component, NO_WAIT } from "../runtime/component";
import { offerOf, type RouterSpec } from "../spec/router";

export interface RoutesArgs {
  /** The router's. */
  readonly namespace: string;
  readonly router: RouterSpec;
  readonly shootNamespace: string;
  readonly hosts: readonly string[];
  /** The shoot's own. */
  readonly sourceRanges: readonly string[];
}

/**
 * How a shoot opts in: for each of its names, an alias in the seed's DNS that leads to its gate. They stand in the router's
 * namespace, so that the right to make a Service elsewhere is not the right to publish one.
 */
export class Routes extends Component {
  constructor(name: string, args: RoutesArgs, opts?: pulumi.ComponentResourceOptions) {
    super("Routes", name, args.namespace, opts);
    const { router, shootNamespace } = args;
    const hasOwnRanges = args.sourceRanges.length > 0;
    const ranges = (hasOwnRanges ? args : router).sourceRanges.join(",");
    const relied = {
      ...offerOf(router),
      [ROUTER_NOTES.knowsClients]: String(hasOwnRanges),
      ...(router.serviceType === "LoadBalancer" && { [ROUTER_NOTES.sourceRanges]: ranges }),
    };
    for (const host of args.hosts) {
      this.add(k8s.core.v1.Service, {
        metadata: {
          name: routeName(host),
          namespace: this.namespace,
          labels: { [ROUTE_LABEL]: shootNamespace },
          annotations: { ...NO_WAIT, ...relied, [ROUTER_NOTES.host]: host },
        },
        spec: { type: "ExternalName", externalName: `${GATE.name}.${shootNamespace}.svc.${router.clusterDomain}` },
      });
    }
  }
}
