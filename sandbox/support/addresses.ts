import { BITS, type Family, formatAddress, nthAddress, rangeOf } from "../../components/kubernetes/addresses";

export const FAMILIES: readonly Family[] = ["IPv4", "IPv6"];

/** The address `offset` places into a range. */
export const addressIn = nthAddress;

/** Each IPv4 address and range of the sandbox has an IPv6 twin: its own 32 bits at the end of `fd00::`. */
export function inFamily(family: Family, addressOrRange: string): string {
  if (family === "IPv4") return addressOrRange;
  const [address, prefix] = addressOrRange.split("/");
  const twin = formatAddress(family, rangeOf("fd00::/96").first + rangeOf(`${address}/32`).first);
  return prefix ? `${twin}/${Number(prefix) + BITS.IPv6 - BITS.IPv4}` : twin;
}

export function withTwin(addressOrRange: string): string[] {
  return FAMILIES.map((family) => inFamily(family, addressOrRange));
}

/** The lowest number from `first` to `last` that is not taken. */
export function lowestFree(first: number, last: number, isTaken: (candidate: number) => boolean): number | undefined {
  for (let candidate = first; candidate <= last; candidate++) if (!isTaken(candidate)) return candidate;
  return undefined;
}
