/** Workers of one shoot share a network segment, and no others do: two shoots may well use the same pod range. */
import { networks } from "../layout";
import { addressIn, lowestFree } from "../support/addresses";
import { SandboxError } from "../support/errors";

export interface Placement {
  /** The API server that the worker joins, which stands for its shoot. */
  readonly server: string;
  readonly segment: number;
  readonly host: number;
}

export function place(server: string, others: readonly Placement[]): Placement {
  const siblings = others.filter((other) => other.server === server);
  const segment =
    siblings[0]?.segment ?? lowestFree(0, 255, (number) => others.some((other) => other.segment === number));
  const host = lowestFree(2, 254, (number) => siblings.some((sibling) => sibling.host === number));
  if (segment === undefined || host === undefined) throw new SandboxError("no worker address is free; remove a worker");
  return { server, segment, host };
}

export function addressOf({ segment, host }: Pick<Placement, "segment" | "host">): string {
  return addressIn(networks.workers, segment * 256 + host);
}

export function gatewayOf({ segment }: Placement): string {
  return addressOf({ segment, host: 1 });
}
