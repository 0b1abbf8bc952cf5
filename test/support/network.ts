import { contains, rangeOf } from "../../components/kubernetes/addresses";

/** One end of a connection: a pod (`namespace`, `labels`, `ports` by name), or only an `ip`. */
export interface End {
  ip: string;
  namespace?: string;
  labels?: Record<string, string>;
  ports?: Record<string, number>;
}

function selects({ matchLabels = {}, matchExpressions = [] }, labels) {
  const holds = ({ key, operator, values }) =>
    ({ In: values.includes(labels[key]), NotIn: !values.includes(labels[key]) })[operator];
  return Object.entries(matchLabels).every(([key, value]) => labels[key] === value) && matchExpressions.every(holds);
}

function isPeer({ ipBlock, namespaceSelector, podSelector = {} }, end: End, home) {
  const within = (cidr) => contains(rangeOf(cidr), end.ip);
  if (ipBlock) return within(ipBlock.cidr) && !(ipBlock.except ?? []).some(within);
  if (!end.namespace) return false;
  const isInNamespace = namespaceSelector
    ? selects(namespaceSelector, { "kubernetes.io/metadata.name": end.namespace })
    : end.namespace === home;
  return isInNamespace && selects(podSelector, end.labels ?? {});
}

/** Whether NetworkPolicies let a connection through, by the rules of the Kubernetes API reference. */
export function reaches(policies, from: End, to: End, port: number, protocol = "TCP"): boolean {
  const isPort = (entry) => entry.protocol === protocol && (to.ports?.[entry.port] ?? entry.port) === port;
  const allows = (pod: End, type, rules, peers, other: End) => {
    const applying = policies.filter(
      ({ metadata, spec }) =>
        metadata.namespace === pod.namespace &&
        spec.policyTypes.includes(type) &&
        selects(spec.podSelector, pod.labels ?? {}),
    );
    return (
      applying.length === 0 ||
      applying
        .flatMap(({ spec }) => spec[rules] ?? [])
        .some(
          (rule) =>
            (!rule.ports?.length || rule.ports.some(isPort)) &&
            (!rule[peers]?.length || rule[peers].some((peer) => isPeer(peer, other, pod.namespace))),
        )
    );
  };
  return allows(from, "Egress", "egress", "to", to) && allows(to, "Ingress", "ingress", "from", from);
}
