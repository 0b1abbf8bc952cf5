import type * as pulumi from "@pulumi/pulumi";
import type { PodSettings } from "../../kubernetes/hosting";
import type { CoreAddonsSpec } from "../../spec/core-addons";

/** The cluster's API as its nodes find it. */
export interface NodeEndpoint {
  /** A DNS name or an IP address. */
  readonly host: pulumi.Input<string>;
  readonly port: pulumi.Input<number>;
  /** The port, at the same host, of konnectivity servers. Without it there are no tunnel agents. */
  readonly tunnelPort?: pulumi.Input<number>;
  /** What the tunnel agents offer by ALPN, where the API has the same port. */
  readonly tunnelProtocol?: string;
  /** What kube-proxy and the tunnel agents dial. Default: `host`. */
  readonly agentHost?: pulumi.Input<string>;
  /** The certificates, in PEM, that verify the API. */
  readonly authorities: pulumi.Input<string>;
}

/** What every core addon is built from: the validated config and the way to the API. */
export interface Settings extends Omit<CoreAddonsSpec, "version">, PodSettings {
  readonly api: NodeEndpoint;
  readonly kubeletAuthorities?: pulumi.Input<string>;
  readonly serverTLSBootstrap?: boolean;
  readonly clientCertificates?: boolean;
}
