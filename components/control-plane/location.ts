import { type Family, familyOf, hostAndPort, isRoutable } from "../kubernetes/addresses";
import { NODE_PROXY_ADDRESS } from "../kubernetes/routing";
import { failure, placeholder } from "../runtime/mode";
import type { EndpointSpec } from "../spec/endpoint";

export interface EndpointRequest {
  /** Of the `endpoint` block, for messages. */
  readonly path: string;
  readonly config: EndpointSpec;
  readonly workerless: boolean;
  /** Of the primary service range; the API server advertises only an address of that family. */
  readonly family: Family;
  /** Whether the shoot has the other family too. */
  readonly dualStack?: boolean;
  /** Whether pods reach the API through the node proxy. */
  readonly nodeProxy?: boolean;
  /** Where the router serves the shoot, if it does. */
  readonly routed?: { readonly hosts: readonly string[]; readonly port: number };
}

/** What the seed says about the Service. */
export interface Reported {
  /** Addresses and names, the preferred first. */
  readonly hosts: readonly string[];
  readonly nodePort?: number;
  readonly tunnelNodePort?: number;
}

/** Where clients find a shoot's API and tunnel. */
export interface Location {
  readonly host: string;
  /** The Service's preferred address where that is not `host`. Clients that have its family may dial it. */
  readonly alias?: string;
  readonly port: number;
  readonly tunnelPort: number;
  /** The IP behind the shoot's `kubernetes` Service. A workerless shoot may have none. */
  readonly address?: string;
  /** What the agents on the nodes dial, where `host` may lead either way during a move. */
  readonly agentHost?: string;
  /** More names and addresses that lead to the shoot. */
  readonly others?: readonly string[];
}

export function urlOf({ host, port }: Location): string {
  return `https://${hostAndPort(host, port)}`;
}

/** The way that nodes take. */
export function forAgents(location: Location): Location {
  return { ...location, host: location.agentHost ?? location.host };
}

/** Stands for a node port that the seed has not chosen yet. */
const FIRST_NODE_PORT = 30000;

/** What the user gave wins over what the seed reports. With no report, as in a rendering, placeholders fill the gaps. */
export function locate(request: EndpointRequest, reported: Reported | undefined): Location {
  const { config, routed, nodeProxy, family } = request;
  const address = nodeProxy ? NODE_PROXY_ADDRESS[family] : undefined;
  const own = (host: string | undefined) =>
    locateService({ ...request, config: { ...config, host }, nodeProxy: nodeProxy || config.shared }, reported);
  if (!routed) return { ...own(config.host), ...(address && { address }) };

  const [routerHost = ""] = routed.hosts;
  const direct = config.moving ? own(undefined) : undefined;
  // The certificates keep the names that they had before the move.
  const others = [...routed.hosts, direct?.host, direct?.alias, direct?.address].filter((name) => name !== undefined);
  if (!config.shared) return { ...own(config.host), ...(address && { address }), agentHost: direct?.host, others };
  const { port } = routed;
  return { host: config.host ?? routerHost, port, tunnelPort: port, address, agentHost: direct && routerHost, others };
}

function locateService(
  { path, config, workerless, family, dualStack, nodeProxy }: EndpointRequest,
  reported: Reported | undefined,
): Location {
  const candidates = [config.address, config.host, ...(reported?.hosts ?? [])].filter((host) => host !== undefined);
  const address =
    candidates.find((host) => familyOf(host) === family && isRoutable(host)) ??
    (reported ? undefined : placeholder("address"));
  const first = config.host ?? candidates[0] ?? placeholder("address");
  // The tunnel's agents are pods, which cannot dial an address of a family that the shoot lacks.
  const isForeign = !config.host && !workerless && !dualStack && (familyOf(first) ?? family) !== family;
  const names = isForeign && address ? { host: address, alias: first } : { host: first };
  if (!address && !workerless && !nodeProxy) {
    throw failure(
      `${path}.address: not set, and the Service is known only as ${candidates.join(", ")}, while the API server can advertise only an ${family} ` +
        "address to the shoot's pods; set endpoint.nodeProxy: true, or ask for a fixed address in endpoint.annotations, which replaces the Service, and set it here",
    );
  }
  if (config.serviceType !== "NodePort") return { ...names, address, port: config.port, tunnelPort: config.tunnelPort };
  return {
    ...names,
    address,
    port: config.nodePort ?? reported?.nodePort ?? FIRST_NODE_PORT,
    tunnelPort: config.tunnelNodePort ?? reported?.tunnelNodePort ?? FIRST_NODE_PORT + 1,
  };
}
