import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { rangeList, type Ranges } from "../kubernetes/addresses";
import { type Labels, networkLabels, type NetworkPath, SELECTORS } from "../kubernetes/names";
import { unlessEmpty } from "../kubernetes/pod";
import { GATE, ROUTER_SELECTOR } from "../kubernetes/routing";
import { Component } from "../runtime/component";
import {
  blocks,
  type EgressRule,
  EVERYWHERE,
  inNamespace,
  LINK_LOCAL,
  METADATA,
  type Peer,
  PRIVATE,
  toIngressControllers,
  toServer,
  withIPv6,
} from "./network-policies-ranges";

type Policy = Pick<k8s.types.input.networking.v1.NetworkPolicySpec, "podSelector" | "ingress"> & {
  readonly egress?: EgressRule[];
};

export interface NetworkPoliciesArgs {
  readonly namespace: string;
  /** The seed's own ranges, which neither the public nor the private path opens. */
  readonly seedNetworks: { readonly nodes?: Ranges; readonly pods?: Ranges; readonly services?: Ranges };
  /** The URL of the seed's proxy. */
  readonly proxy?: string;
  /** The URLs of servers that the config names, such as the backup store. The private path reaches them wherever they are. */
  readonly servers: readonly string[];
  /** Whether the API server's own calls go through the proxy. */
  readonly apiServerUsesProxy: boolean;
  /** Whether webhooks can run beside the API server. */
  readonly webhooks: boolean;
  /** Whether Prometheus may scrape the pods. */
  readonly monitoring: boolean;
  /** The router's namespace, if it leads here. */
  readonly router?: string;
}

/** Closes a control plane's namespace in both directions, and opens the paths that its pods' labels ask for. */
export class NetworkPolicies extends Component {
  constructor(name: string, args: NetworkPoliciesArgs, opts?: pulumi.ComponentResourceOptions) {
    super("NetworkPolicies", name, args.namespace, opts);
    for (const [policyName, policy] of Object.entries(networkPolicies(args))) {
      this.add(k8s.networking.v1.NetworkPolicy, {
        metadata: { name: policyName, namespace: this.namespace },
        spec: { ...policy, policyTypes: ["Ingress", "Egress"] },
      });
    }
  }
}

/** By name. */
export function networkPolicies(args: NetworkPoliciesArgs): Record<string, Policy> {
  const outside = Object.entries(outsidePolicies(args)).flatMap(splitByFamily);
  return { "deny-all": { podSelector: {} }, ...insidePolicies(args), ...Object.fromEntries(outside) };
}

/** Azure's policy manager drops a whole policy that has an IPv6 block, so those get a policy of their own. */
function splitByFamily([name, { podSelector, egress = [] }]: [string, Policy]): [string, Policy][] {
  const [ipv4, ipv6] = [false, true].map((wanted) => unlessEmpty(egress.flatMap((rule) => withIPv6(rule, wanted))));
  const own: [string, Policy] = [name, { podSelector, egress: ipv4 }];
  return ipv6 ? [own, [`${name}-ipv6`, { podSelector, egress: ipv6 }]] : [own];
}

const pods = (matchLabels: Labels) => ({ podSelector: { matchLabels } });
const carrying = (path: NetworkPath) => pods(networkLabels(path));
const tcp = (...ports: (string | number)[]) => ports.map((port) => ({ protocol: "TCP", port }));

const PROMETHEUS: Peer = {
  namespaceSelector: {},
  podSelector: {
    matchExpressions: [{ key: "app.kubernetes.io/name", operator: "In", values: ["prometheus", "prometheus-agent"] }],
  },
};

/** The router takes any client, and reaches only DNS and the gates of API servers. */
export function routerPolicy(): k8s.types.input.networking.v1.NetworkPolicySpec {
  const shoots = { namespaceSelector: { matchLabels: { "gardener.cloud/role": "shoot" } } };
  return {
    ...pods(ROUTER_SELECTOR),
    policyTypes: ["Ingress", "Egress"],
    ingress: [{ ports: tcp("https") }, { from: [PROMETHEUS], ports: tcp("metrics") }],
    egress: [...toDNS(), { to: [{ ...shoots, ...pods(SELECTORS.apiServer) }], ports: tcp(GATE.port) }],
  };
}

/** Ports are limited where traffic arrives: some network plugins resolve a port's name across the whole seed where it leaves. */
function insidePolicies({ webhooks, monitoring, router }: NetworkPoliciesArgs): Record<string, Policy> {
  const [etcd, apiServer] = [pods(SELECTORS.etcd), pods(SELECTORS.apiServer)];
  const witness = pods({ app: "etcd-witness" });
  // The gate believes what it is told of a client's address, so only the router may reach it.
  const fromRouter = router
    ? [{ from: [{ ...inNamespace(router), ...pods(ROUTER_SELECTOR) }], ports: tcp("routed") }]
    : [];
  return {
    etcd: {
      ...etcd,
      ingress: [
        { from: [carrying("to-etcd")], ports: tcp("client") },
        { from: [etcd], ports: tcp("peer") },
        { from: [witness], ports: tcp("health") },
      ],
      egress: [{ to: [etcd, witness] }],
    },
    "etcd-witness": { ...witness, ingress: [{ from: [etcd], ports: tcp("revision") }] },
    "kube-apiserver": {
      ...apiServer,
      ingress: [{ ports: tcp("https", "tunnel") }, ...fromRouter],
      // Also without webhooks: the run that removes them updates this first, and needs them until the machines have gone.
      egress: [{ to: [carrying("from-shoot-apiserver")] }],
    },
    "to-etcd": { ...carrying("to-etcd"), egress: [{ to: [etcd] }] },
    "to-shoot-apiserver": { ...carrying("to-shoot-apiserver"), egress: [{ to: [apiServer] }] },
    ...(webhooks && {
      "from-shoot-apiserver": { ...carrying("from-shoot-apiserver"), ingress: [{ from: [apiServer] }] },
    }),
    ...(monitoring && {
      "from-prometheus": {
        ...carrying("from-prometheus"),
        ingress: [{ from: [PROMETHEUS], ports: tcp("metrics", "health") }],
      },
    }),
  };
}

function outsidePolicies({
  seedNetworks,
  proxy,
  servers,
  apiServerUsesProxy,
}: NetworkPoliciesArgs): Record<string, Policy> {
  const closed = [
    ...METADATA,
    ...LINK_LOCAL,
    ...Object.values(seedNetworks).flatMap((ranges) => rangeList(ranges ?? [])),
  ];
  const privateNetworks = blocks(PRIVATE, closed);
  // A shoot's users choose what its API server dials, so it gets the proxy's port only if it needs it.
  const exceptAPIServer = apiServerUsesProxy
    ? undefined
    : [{ key: "role", operator: "NotIn", values: [SELECTORS.apiServer.role] }];
  return {
    "to-dns": { ...carrying("to-dns"), egress: toDNS() },
    "to-public-networks": {
      ...carrying("to-public-networks"),
      egress: [{ to: blocks(EVERYWHERE, [...PRIVATE, ...closed]) }],
    },
    "to-private-networks": {
      ...carrying("to-private-networks"),
      egress: unlessEmpty([
        ...(privateNetworks.length > 0 ? [{ to: privateNetworks }] : []),
        ...servers.flatMap((url) => toServer(url)),
        ...toIngressControllers(servers),
      ]),
    },
    ...(proxy && {
      "to-proxy": {
        podSelector: { matchLabels: networkLabels("to-public-networks"), matchExpressions: exceptAPIServer },
        egress: unlessEmpty(toServer(proxy, blocks(PRIVATE, METADATA))),
      },
    }),
  };
}

function toDNS(): EgressRule[] {
  const ports = (...numbers: number[]) => numbers.flatMap((port) => [{ protocol: "UDP", port }, ...tcp(port)]);
  const resolvers = {
    matchExpressions: [{ key: "k8s-app", operator: "In", values: ["kube-dns", "coredns", "node-local-dns"] }],
  };
  return [
    // Resolvers that run without root listen on a high port.
    {
      to: [{ ...inNamespace("kube-system"), podSelector: resolvers }, inNamespace("openshift-dns")],
      ports: ports(5353, 8053),
    },
    // To anywhere: a cache on the node or a cloud's resolver is no pod, and some plugins match a node by no address block.
    { ports: ports(53) },
  ];
}
