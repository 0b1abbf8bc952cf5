import ipaddr from "ipaddr.js";

export type Family = "IPv4" | "IPv6";

export interface Range {
  readonly family: Family;
  /** The address as written, which has host bits set if it differs from `first`. */
  readonly address: bigint;
  readonly first: bigint;
  readonly last: bigint;
  readonly prefix: number;
}

/** One CIDR, or one for each IP family with the primary first. */
export type Ranges = string | readonly string[];

export const BITS: Readonly<Record<Family, number>> = { IPv4: 32, IPv6: 128 };
export const NODE_LOCAL_DNS_ADDRESS = "169.254.20.10";

/** Reads only what Kubernetes reads the same way: no octal, short or IPv4-mapped forms, and no zone. */
function parseAddress(text: string): { family: Family; value: bigint } | undefined {
  const isV4 = ipaddr.IPv4.isValidFourPartDecimal(text);
  if (!isV4 && (!/^[0-9a-f:]+$/i.test(text) || !ipaddr.IPv6.isValid(text))) return undefined;
  const address = ipaddr.parse(text);
  if (address.range() === "ipv4Mapped") return undefined;
  const value = address.toByteArray().reduce((sum, byte) => (sum << 8n) + BigInt(byte), 0n);
  return { family: isV4 ? "IPv4" : "IPv6", value };
}

/** Undefined for anything but an IP address. */
export function familyOf(address: string): Family | undefined {
  return parseAddress(address)?.family;
}

export function formatAddress(family: Family, value: bigint): string {
  const bytes = Buffer.from(value.toString(16).padStart(BITS[family] / 4, "0"), "hex");
  const address = ipaddr.fromByteArray([...bytes]);
  return address instanceof ipaddr.IPv6 ? address.toRFC5952String() : address.toString();
}

export function parseRange(cidr: string): Range | undefined {
  const [, host = "", length] = /^([^/]+)\/(0|[1-9]\d{0,2})$/.exec(cidr) ?? [];
  const address = parseAddress(host);
  const prefix = Number(length);
  if (!address || prefix > BITS[address.family]) return undefined;
  const hostMask = (1n << BigInt(BITS[address.family] - prefix)) - 1n;
  const first = address.value & ~hostMask;
  return { family: address.family, address: address.value, first, last: first | hostMask, prefix };
}

/** Like `parseRange`, for a CIDR that must be valid. */
export function rangeOf(cidr: string): Range {
  const range = parseRange(cidr);
  if (!range) throw new Error(`"${cidr}" is not a CIDR range; write one such as 10.96.0.0/16`);
  return range;
}

export function formatRange(range: Range): string {
  return `${formatAddress(range.family, range.first)}/${range.prefix}`;
}

/** All ranges of a `networks` block. */
export function rangesOf(networks: Readonly<Record<string, readonly string[] | undefined>>): string[] {
  return Object.values(networks).flatMap((ranges) => ranges ?? []);
}

export function overlaps(a: Range, b: Range): boolean {
  return a.family === b.family && a.first <= b.last && b.first <= a.last;
}

export function contains(range: Range, address: string): boolean {
  const parsed = parseAddress(address);
  return parsed?.family === range.family && range.first <= parsed.value && parsed.value <= range.last;
}

export function nthAddress(cidr: string, n: number): string {
  const range = rangeOf(cidr);
  const value = range.first + BigInt(n);
  if (value >= range.last) throw new Error(`${cidr} has no room for address number ${n}; choose a larger range`);
  return formatAddress(range.family, value);
}

/** The address of the `kube-dns` Service: the tenth of the primary service range. */
export function clusterDNSAddress(services: Ranges): string {
  return nthAddress([services].flat()[0] ?? "", 10);
}

/** Whether other hosts could reach this IP address at all. */
export function isRoutable(address: string): boolean {
  if (!familyOf(address)) return false;
  return !["loopback", "linkLocal", "unspecified", "multicast", "broadcast"].includes(ipaddr.parse(address).range());
}

export function hostAndPort(host: string, port: number): string {
  return `${familyOf(host) === "IPv6" ? `[${host}]` : host}:${port}`;
}

/** Without the brackets that a URL has around an IPv6 address. */
export const hostOf = ({ hostname }: Pick<URL, "hostname">): string => hostname.replace(/^\[|\]$/g, "");

export function primaryFamily(ranges: readonly string[]): Family {
  return rangeOf(ranges[0] ?? "").family;
}
