import type { V1Endpoint } from "@kubernetes/client-node";
import type * as pulumi from "@pulumi/pulumi";
import { BITS, type Family } from "../../kubernetes/addresses";
import { haproxyConfig, haproxyContainer, haproxyData, healthSection } from "../../kubernetes/haproxy";
import { type Hosting, type PodSettings, rolloutSeconds } from "../../kubernetes/hosting";
import { imageFor } from "../../kubernetes/images";
import { listed } from "../../kubernetes/names";
import { CONTAINER_SECURITY } from "../../kubernetes/pod";
import { NODE_PROXY, NODE_PROXY_ADDRESS, PROTOCOLS } from "../../kubernetes/routing";
import type { KubeApi } from "../../runtime/api";
import { Component } from "../../runtime/component";
import { allOf, type Barrier } from "../../runtime/barrier";
import { failure } from "../../runtime/mode";
import { isReady } from "../../runtime/rollout";
import { waitUntil } from "../../runtime/wait";
import { addNodeAgent, selectorOf } from "./workloads";

/** A load balancer has an address in each of its zones. */
const ADDRESSES = 6;

export interface Target {
  readonly host: string;
  readonly port: number;
  /** Whether it is the router, which needs the name that pods do not send. */
  readonly shared: boolean;
}

export interface NodeProxyArgs extends PodSettings, Pick<Hosting, "hibernated" | "rolloutTimeout"> {
  readonly target: pulumi.Output<Target>;
  /** Of the primary service range. */
  readonly family: Family;
}

/** Gives the `kubernetes` Service an IP to lead to, on every node. It needs no Service, pod network or token itself. */
export class NodeProxy extends Component {
  /** Opens when the Service can be pointed at it without cutting off a running pod. */
  readonly ready: Barrier;

  constructor(name: string, args: NodeProxyArgs, opts?: pulumi.ComponentResourceOptions) {
    super("NodeProxy", name, "kube-system", opts);
    const address = NODE_PROXY_ADDRESS[args.family];
    const file = args.target.apply((target) => nodeProxyConfig(address, target));
    const container = haproxyContainer(this.addConfigMap(NODE_PROXY.name, haproxyData(file)), NODE_PROXY.healthPort);
    const own = { host: address, port: NODE_PROXY.healthPort };
    const daemonSet = addNodeAgent(this, args, {
      name: NODE_PROXY.name,
      priority: "system-node-critical",
      // Old and new share the port for a moment, so that a node is never without one.
      rollout: {
        minReadySeconds: 5,
        updateStrategy: { type: "RollingUpdate", rollingUpdate: { maxUnavailable: 0, maxSurge: "10%" } },
      },
      initContainers: [
        {
          name: "add-address",
          image: imageFor("busybox", args),
          command: ["ip", "address", "replace", `${address}/${BITS[args.family]}`, "dev", "lo", "scope", "host"],
          securityContext: {
            ...CONTAINER_SECURITY,
            runAsNonRoot: false,
            runAsUser: 0,
            capabilities: { drop: ["ALL"], add: ["NET_ADMIN"] },
          },
          resources: container.resources,
        },
      ],
      containers: [
        {
          name: NODE_PROXY.name,
          image: imageFor("haproxy", args),
          ...container,
          startupProbe: undefined,
          // An endpoint that is out of reach makes it unready, but is no reason to restart it.
          livenessProbe: { tcpSocket: own, timeoutSeconds: 15, failureThreshold: 6 },
          readinessProbe: {
            httpGet: { ...own, path: "/healthz" },
            timeoutSeconds: 15,
            periodSeconds: 3,
            successThreshold: 2,
          },
        },
      ],
    });
    this.ready = args.hibernated
      ? allOf(daemonSet)
      : this.cluster.barrier([daemonSet], async (api) => {
          const missing = await waitUntil(rolloutSeconds(args), () => whereMissing(api, address));
          if (!missing) return;
          throw failure(
            `shoots.${name}.endpoint: pods keep their old way to the API, as ${missing}; make sure that nodes resolve the ` +
              `endpoint's name, and see \`kubectl --namespace kube-system describe pods --selector k8s-app=${NODE_PROXY.name}\``,
            this,
          );
        });
  }
}

/** Only a Service that leads elsewhere so far has anything to lose. */
async function whereMissing(api: KubeApi, address: string): Promise<string | undefined> {
  const slice = await api.get("EndpointSlice", { namespace: "default", name: "kubernetes" });
  if (!slice || slice.endpoints.some(({ addresses }: V1Endpoint) => addresses.includes(address))) return undefined;
  const pods = await api.list("Pod", { namespace: "kube-system", labels: selectorOf(NODE_PROXY.name) });
  const served = new Set(pods.filter(isReady).map(({ spec }) => spec?.nodeName));
  const nodes = await api.list("Node", { labels: { "kubernetes.io/os": "linux" } });
  const lacking = nodes.filter(isReady).flatMap(({ metadata: { name = "" } = {} }) => (served.has(name) ? [] : [name]));
  return lacking.length > 0 ? `${NODE_PROXY.name} is not ready on ${listed(lacking)}` : undefined;
}

/**
 * While DNS is down, the last addresses stay in use. The outer TLS session only names the shoot to the router; the pod's
 * own session inside it is what proves the server, so this one is not verified, and no rotation can break it.
 */
export function nodeProxyConfig(address: string, { host, port, shared }: Target): string {
  // The router's name resolves whether or not it lets this node through to the shoot. A check goes as far as the gate.
  const check = `check check-sni ${host} check-alpn ${PROTOCOLS.wrapped} inter 30s fastinter 1s downinter 1s rise 1 fall 2`;
  const wrapping = shared ? ` ssl verify none sni str(${host}) alpn ${PROTOCOLS.wrapped} ${check}` : "";
  const holds = ["nx", "refused", "timeout", "other"].map((answer) => `  hold ${answer} 7d\n`).join("");
  return haproxyConfig(
    1,
    `resolvers node
  parse-resolv-conf
  accepted_payload_size 1232
  timeout resolve 5s
${holds}
listen api
  bind ${address}:${NODE_PROXY.port}
  retries 3
  option redispatch 1
  server-template api ${ADDRESSES} ${host}:${port} resolvers node init-addr none resolve-prefer ${address.includes(":") ? "ipv6" : "ipv4"}${wrapping}

${healthSection(`bind ${address}:${NODE_PROXY.healthPort}`, "  monitor fail if { nbsrv(api) eq 0 }\n")}`,
  );
}
