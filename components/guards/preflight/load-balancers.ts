import type { V1DaemonSet } from "@kubernetes/client-node";
import { fixedChanges } from "../../kubernetes/load-balancers";
import { API_SERVER } from "../../kubernetes/names";
import { ROUTER } from "../../kubernetes/routing";
import { type EndpointSpec, serviceTypeOf } from "../../spec/endpoint";
import { type Check, type Demand, type Finding, forEach, type SeedReader } from "./check";

/** A Service of type LoadBalancer that is asked for. A Deployment of the same name serves it. */
interface Balancer {
  readonly path: string;
  readonly namespace: string;
  readonly name: string;
  readonly config: Pick<EndpointSpec, "annotations" | "loadBalancerClass">;
  /** By their keys in the config. */
  readonly ports: Readonly<Record<string, number>>;
}

function* balancersOf({ seed: { router, namespace: home }, system, shoots }: Demand): Generator<Balancer> {
  if (system && router?.serviceType === "LoadBalancer")
    yield { path: "seed.router", namespace: home, name: ROUTER, config: router, ports: { port: router.port } };
  for (const { name, namespace, spec } of shoots) {
    const { port, tunnelPort } = spec.endpoint;
    const ports: Balancer["ports"] = spec.workerless ? { port } : { port, tunnelPort };
    if (serviceTypeOf(spec.endpoint) === "LoadBalancer")
      yield { path: `shoots.${name}.endpoint`, namespace, name: API_SERVER, config: spec.endpoint, ports };
  }
}

const serviceOf = (seed: SeedReader, { namespace, name }: Balancer) => seed.get("Service", { namespace, name });

/** The label by which k3s and RKE2 tie a DaemonSet to the Service that it serves. */
const serviceLabel = ({ metadata }: V1DaemonSet, name: "svcname" | "svcnamespace") =>
  ["k3s", "rke2"].map((product) => metadata?.labels?.[`svccontroller.${product}.cattle.io/${name}`]).find(Boolean);

/** ServiceLB serves a Service on that port of every node, so no two can share one. Traefik has 80 and 443 from the start. */
export const checkHostPorts: Check = async (seed, demand) => {
  const balancers = [...balancersOf(demand)].filter(({ config }) => !config.loadBalancerClass);
  if (balancers.length === 0) return [];
  const daemonSets = await seed.list("DaemonSet", { namespace: "kube-system" });
  const holders = daemonSets
    .filter((daemonSet) => serviceLabel(daemonSet, "svcname"))
    .map((daemonSet) => ({
      service: `${serviceLabel(daemonSet, "svcnamespace")}/${serviceLabel(daemonSet, "svcname")}`,
      ports: daemonSet.spec?.template.spec?.containers.flatMap(({ ports = [] }) =>
        ports.filter(({ protocol = "TCP" }) => protocol === "TCP").map(({ hostPort }) => hostPort),
      ),
    }));
  if (holders.length === 0) return [];

  const findings: Finding[] = [];
  for (const balancer of balancers) {
    const [service, live] = [`${balancer.namespace}/${balancer.name}`, await serviceOf(seed, balancer)];
    for (const [key, port] of Object.entries(balancer.ports)) {
      const holder = holders.find((other) => other.service !== service && other.ports?.includes(port));
      const isServed =
        live?.status?.loadBalancer?.ingress?.length && live.spec?.ports?.some((own) => own.port === port);
      if (!holder || isServed) continue;
      const message =
        `${port} is held on every node by Service ${holder.service}, and the seed's ServiceLB would leave this one pending; ` +
        "choose a port that no other load balancer on the seed has, or set serviceType: NodePort";
      findings.push({ path: `${balancer.path}.${key}`, message });
    }
    holders.push({ service, ports: Object.values(balancer.ports) });
  }
  return findings;
};

/** Until an API server exists, the Service is simply replaced. */
export const checkFixedSettings: Check = (seed, demand) =>
  forEach([...balancersOf(demand)], async (balancer) => {
    const { path, namespace, name, config } = balancer;
    const live = await serviceOf(seed, balancer);
    if (live?.spec?.type !== "LoadBalancer") return [];
    const changes = fixedChanges(config, { ...live.metadata, ...live.spec });
    if (changes.length === 0 || !(await seed.get("Deployment", { namespace, name }))) return [];
    const message =
      `${changes.join(" and ")} cannot change on a live Service, and a new one gets a new address, which cuts off the nodes and ` +
      `kubeconfigs that dial the old; set it back, or run \`kubectl --namespace ${namespace} delete service ${name}\` and ` +
      "then `pulumi up --refresh`";
    return [{ path, message }];
  });
