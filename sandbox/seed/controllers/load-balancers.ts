/** Gives LoadBalancer Services an address. kube-proxy then forwards it, as it does behind a cloud's load balancer. */
import type { V1LoadBalancerIngress, V1Service } from "@kubernetes/client-node";
import type { Family } from "../../../components/kubernetes/addresses";
import { addressAnnotation, hostnameAnnotation, networks } from "../../layout";
import { addressIn, inFamily, withTwin } from "../../support/addresses";

const pool = Array.from({ length: 254 }, (_, index) => addressIn(networks.loadBalancers, index + 1));

export interface Assignment {
  readonly service: V1Service;
  readonly ingress: V1LoadBalancerIngress[];
}

/** Hands addresses out in rotation, so that a new Service does not inherit the clients of one just deleted. */
export class AddressPool {
  private next = 0;

  /** The Services whose status has to change, with what they should report. */
  assign(services: readonly V1Service[]): Assignment[] {
    const taken = new Set(services.map((service) => reported(service)?.ip));
    const balanced = services.filter(({ spec }) => spec?.type === "LoadBalancer" && !spec.loadBalancerClass);
    return balanced.flatMap((service): Assignment[] => {
      const hostname = service.metadata?.annotations?.[hostnameAnnotation];
      if (hostname) return reported(service)?.hostname === hostname ? [] : [{ service, ingress: [{ hostname }] }];
      const requested = service.metadata?.annotations?.[addressAnnotation] ?? service.spec?.loadBalancerIP;
      const ip = reported(service)?.ip ? undefined : this.take(taken, requested);
      const families = (service.spec?.ipFamilies ?? ["IPv4"]) as Family[];
      return ip ? [{ service, ingress: families.map((family) => ({ ip: inFamily(family, ip) })) }] : [];
    });
  }

  private take(taken: Set<string | undefined>, requested?: string): string | undefined {
    const rotation = [...pool.slice(this.next), ...pool.slice(0, this.next)];
    const ip = rotation.find(
      (candidate) =>
        !withTwin(candidate).some((address) => taken.has(address)) && (!requested || candidate === requested),
    );
    if (ip && !requested) this.next = pool.indexOf(ip) + 1;
    taken.add(ip);
    return ip;
  }
}

function reported(service: V1Service): V1LoadBalancerIngress | undefined {
  return service.status?.loadBalancer?.ingress?.[0];
}
