import { type Family, familyOf, hostAndPort, isRoutable } from "../kubernetes/addresses";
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
}

export function urlOf({ host, port }: Location): string {
  return `https://${hostAndPort(host, port)}`;
}

/** Stands for a node port that the seed has not chosen yet. */
const FIRST_NODE_PORT = 30000;

/** What the user gave wins over what the seed reports. With no report, as in a rendering, placeholders fill the gaps. */
export function locate(
  { path, config, workerless, family, dualStack }: EndpointRequest,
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
  if (!address && !workerless) {
    throw failure(
      `${path}.address: not set, and the Service is known only as ${candidates.join(", ")}, while the API server can advertise only an ${family} ` +
        "address to the shoot's pods; ask for a fixed address in endpoint.annotations, which replaces the Service, and set it here (docs/endpoints.md has the recipe for AWS)",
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
