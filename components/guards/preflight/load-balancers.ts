import type { V1DaemonSet, V1Service } from "@kubernetes/client-node";
import { fixedChanges } from "../../kubernetes/load-balancers";
import { API_SERVER } from "../../kubernetes/names";
import { workloadPath } from "../../runtime/rollout";
import { type Check, type Finding, forEachShoot, type SeedReader, type WantedShoot } from "./check";

const balanced = (shoots: readonly WantedShoot[]) =>
  shoots.filter(({ spec }) => spec.endpoint.serviceType === "LoadBalancer");

const serviceOf = (seed: SeedReader, namespace: string) =>
  seed.get<V1Service>(`/api/v1/namespaces/${namespace}/services/${API_SERVER}`);

/** The label by which k3s and RKE2 tie a DaemonSet to the Service that it serves. */
const serviceLabel = ({ metadata }: V1DaemonSet, name: "svcname" | "svcnamespace") =>
  ["k3s", "rke2"].map((product) => metadata?.labels?.[`svccontroller.${product}.cattle.io/${name}`]).find(Boolean);

/** ServiceLB serves a Service on that port of every node, so no two can share one. Traefik has 80 and 443 from the start. */
export const checkHostPorts: Check = async (seed, demand) => {
  const shoots = balanced(demand.shoots).filter(({ spec }) => !spec.endpoint.loadBalancerClass);
  if (shoots.length === 0) return [];
  const daemonSets = await seed.list<V1DaemonSet>("/apis/apps/v1/namespaces/kube-system/daemonsets");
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
  for (const { name, namespace, spec } of shoots) {
    const keys = spec.workerless ? (["port"] as const) : (["port", "tunnelPort"] as const);
    const [service, live] = [`${namespace}/${API_SERVER}`, await serviceOf(seed, namespace)];
    for (const key of keys) {
      const port = spec.endpoint[key];
      const holder = holders.find((other) => other.service !== service && other.ports?.includes(port));
      const isServed =
        live?.status?.loadBalancer?.ingress?.length && live.spec?.ports?.some((own) => own.port === port);
      if (!holder || isServed) continue;
      const message =
        `${port} is held on every node by Service ${holder.service}, and the seed's ServiceLB would leave this one pending; ` +
        "choose a port that no other load balancer on the seed has, or set serviceType: NodePort";
      findings.push({ path: `shoots.${name}.endpoint.${key}`, message });
    }
    holders.push({ service, ports: keys.map((key) => spec.endpoint[key]) });
  }
  return findings;
};

/** Until an API server exists, the Service is simply replaced. */
export const checkFixedSettings: Check = (seed, { shoots }) =>
  forEachShoot(balanced(shoots), async ({ name, namespace, spec }) => {
    const live = await serviceOf(seed, namespace);
    if (live?.spec?.type !== "LoadBalancer") return [];
    const changes = fixedChanges(spec.endpoint, { ...live.metadata, ...live.spec });
    if (changes.length === 0 || !(await seed.get(workloadPath({ kind: "Deployment", namespace, name: API_SERVER }))))
      return [];
    const message =
      `${changes.join(" and ")} cannot change on a live Service, and a new one gets a new address, which cuts off the nodes and ` +
      `kubeconfigs that dial the old; set it back, or run \`kubectl --namespace ${namespace} delete service ${API_SERVER}\` and ` +
      "then `pulumi up --refresh`";
    return [{ path: `shoots.${name}.endpoint`, message }];
  });
