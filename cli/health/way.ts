/** Follows the way to an API that does not answer: DNS, the load balancer, the router, the route and the API server. */
import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import { hostOf } from "../../components/kubernetes/addresses";
import { API_SERVER } from "../../components/kubernetes/names";
import { routeName, ROUTER } from "../../components/kubernetes/routing";
import type { KubeApi } from "../../components/runtime/api";
import { settingsOf } from "../deployed";
import type { DeployedShoot } from "../state";
import { componentHealth } from "./components";

export type Resolve = (host: string) => Promise<string[]>;

const addressesOf: Resolve = async (host) =>
  isIP(host) ? [host] : (await lookup(host, { all: true }).catch(() => [])).map(({ address }) => address);

/** The first fault on the way, with its remedy. Undefined if the seed shows none. */
export async function faultOnTheWay(
  shoot: DeployedShoot,
  seed: KubeApi,
  url: string,
  resolve = addressesOf,
): Promise<string | undefined> {
  const host = hostOf(new URL(url));
  const router = shoot.intent.routing?.shared ? (settingsOf(shoot)?.seed.namespace ?? "garden") : undefined;
  const entrance = router ? { namespace: router, name: ROUTER } : { namespace: shoot.namespace, name: API_SERVER };
  const where = `Service ${entrance.namespace}/${entrance.name} on the seed`;
  const repair = `run \`pulumi up --refresh\`${router ? " in the stack that owns the seed's system" : ""}`;
  const [addresses, service] = await Promise.all([resolve(host), seed.get("Service", entrance)]);
  if (addresses.length === 0) return `DNS: ${host} has no address here; point it at ${where}`;
  if (!service) return `load balancer: ${where} is gone; ${repair}`;
  const ingress = service.status?.loadBalancer?.ingress ?? [];
  if (service.spec?.type === "LoadBalancer" && ingress.length === 0)
    return `load balancer: ${where} has no address; see \`kubectl describe\` of it`;

  const down = async (namespace: string, name: string) => {
    const { ready, reason = "it is starting" } = await componentHealth(seed, {
      cluster: "seed",
      kind: "Deployment",
      namespace,
      name,
      resting: false,
    });
    return ready === 0 && reason;
  };
  const routerDown = router && (await down(router, ROUTER));
  if (routerDown) return `router: no pod of it is ready, as ${routerDown}; ${repair}`;
  if (router && !(await seed.get("Service", { namespace: router, name: routeName(host) })))
    return `route: the router has none for ${host}; run \`pulumi up --refresh\``;
  if (await down(shoot.namespace, API_SERVER)) return `API: no pod of ${API_SERVER} is ready; its line above says why`;

  // These may be meant, as with a proxy in front, so they come last.
  const own = (await Promise.all(ingress.map(({ ip, hostname }) => resolve(ip ?? hostname ?? "")))).flat();
  if (own.length > 0 && !addresses.some((address) => own.includes(address)))
    return `${isIP(host) ? "load balancer" : "DNS"}: the endpoint leads to ${addresses.join(", ")}, but ${where} has ${own.join(", ")}; ${isIP(host) ? "run `pulumi up --refresh`" : "correct the record"}`;
  const ranges = service.spec?.loadBalancerSourceRanges ?? [];
  return ranges.length > 0
    ? `load balancer: it admits only ${ranges.join(", ")}; check that this machine is among them`
    : undefined;
}
