/** Finds the issuers and webhooks that the network policies would cut off, before logins fail and audit events are dropped. */
import { lookup } from "node:dns/promises";
import { BITS, familyOf } from "../kubernetes/addresses";
import type { Problem } from "../spec/problems";
import { covers, PRIVATE } from "./network-policies-ranges";
import { addressesOf, hasOutsideName, targetOf } from "./network-policies-servers";
import type { SeedNetwork } from "./seed-network";

/** None if the name is unknown here. */
type Resolve = (host: string) => Promise<string[]>;

const resolveHere: Resolve = async (host) =>
  (await lookup(host, { all: true }).catch(() => [])).map(({ address }) => address);

/** Only a check: names resolve differently by place and time, so no policy is built from the answers. */
export async function closedServers(
  path: string,
  urls: readonly string[],
  { ranges, services }: SeedNetwork,
  resolve = resolveHere,
): Promise<Problem[]> {
  const closed = [...PRIVATE, ...Object.values(ranges).flat()];
  const hosts = new Set(urls.filter((url) => hasOutsideName(url, services)).map((url) => targetOf(url).host));
  const problems = [...hosts].map(async (host): Promise<Problem[]> => {
    const addresses = (await resolve(host)).flatMap((address) => {
      const family = familyOf(address);
      return family ? [{ address, cidr: `${address}/${BITS[family]}` }] : [];
    });
    const remedy = (entries: string) => `list ${entries} here, or write [] if the seed finds it at a public address`;
    if (addresses.length === 0) {
      const message = `is not set, and ${host} does not resolve here; ${remedy("its private range")}`;
      return [{ path, message, warning: true }];
    }
    const onSeed = addresses.some(({ address }) => services.some((one) => addressesOf(one).includes(address)));
    if (!onSeed && !addresses.every(({ cidr }) => closed.some((range) => covers(range, cidr)))) return [];
    const [where, entries] = onSeed
      ? ["a load balancer of the seed", "`ingress`"]
      : ["a private address", addresses.map(({ cidr }) => cidr).join(", ")];
    return [{ path, message: `is not set, so the API server cannot reach ${host} at ${where}; ${remedy(entries)}` }];
  });
  return (await Promise.all(problems)).flat();
}
