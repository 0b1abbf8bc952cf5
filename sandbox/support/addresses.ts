import { IPv4 } from "ipaddr.js";

/** The address `offset` places into an IPv4 range. */
export function addressIn(range: string, offset: number): string {
  const bytes = Buffer.from(IPv4.networkAddressFromCIDR(range).octets);
  bytes.writeUInt32BE(bytes.readUInt32BE() + offset);
  return bytes.join(".");
}

/** The lowest number from `first` to `last` that is not taken. */
export function lowestFree(first: number, last: number, isTaken: (candidate: number) => boolean): number | undefined {
  for (let candidate = first; candidate <= last; candidate++) if (!isTaken(candidate)) return candidate;
  return undefined;
}
