/** What would keep a node from being drained, or its pods from starting again. */
import type { V1MutatingWebhook, V1PodDisruptionBudget, V1ValidatingWebhook } from "@kubernetes/client-node";
import type { Finding } from "../../kubernetes/findings";
import { selects } from "../../kubernetes/selectors";
import type { Inside } from "../../runtime/inside";

export function budgetFindings({ budgets, pods }: Inside<"budgets" | "pods">): Finding[] {
  const nameOf = ({ metadata }: V1PodDisruptionBudget) => `pdb/${metadata?.namespace}/${metadata?.name}`;
  const shared = new Map<V1PodDisruptionBudget, string>();
  for (const { metadata, status } of pods) {
    if (status?.phase !== "Running") continue;
    const [first, ...more] = budgets.filter(
      (one) =>
        one.metadata?.namespace === metadata?.namespace &&
        one.spec?.selector &&
        selects(one.spec.selector, metadata?.labels),
    );
    for (const budget of more) shared.set(budget, `covers pod ${metadata?.name} as ${first?.metadata?.name} does`);
  }
  return budgets.flatMap((budget): Finding[] => {
    const [name, { spec = {}, status }] = [nameOf(budget), budget];
    const { expectedPods = 0, desiredHealthy = 0, disruptionsAllowed } = status ?? {};
    const isAbsolute = /^0%?$/.test(String(spec.maxUnavailable)) || spec.minAvailable === "100%";
    if (isAbsolute || (expectedPods > 0 && desiredHealthy >= expectedPods))
      return [
        {
          name,
          message:
            "allows no eviction even when all its pods are healthy, so no node with one can be drained; add a replica, or allow one to be unavailable",
        },
      ];
    if (shared.has(budget))
      return [
        { name, message: `${shared.get(budget)}, and Kubernetes evicts no pod that has two budgets; remove one` },
      ];
    const message = "allows no eviction until more of its pods are healthy, so a drain may wait";
    const waits = spec.unhealthyPodEvictionPolicy === "AlwaysAllow" ? status?.currentHealthy : expectedPods;
    return waits && disruptionsAllowed === 0 ? [{ name, message, isWarning: true }] : [];
  });
}

type Webhook = V1MutatingWebhook | V1ValidatingWebhook;
type Topics = "webhooks" | "namespaces" | "endpointSlices" | "pods";

function intercepts({ rules = [] }: Webhook, operation: string, group: string, resource: string): boolean {
  const has = (list: string[] | undefined, ...wanted: string[]) => list?.some((item) => wanted.includes(item));
  const wildcards = resource.includes("/") ? ["*/*", resource.replace(/\/.*/, "/*")] : ["*", "*/*"];
  return rules.some(
    (rule) =>
      has(rule.operations, operation, "*") &&
      has(rule.apiGroups, group, "*") &&
      has(rule.resources, resource, ...wildcards),
  );
}

/** Only those that fail closed and run inside the shoot. One with `matchConditions` may exempt anything, so it only warns. */
export function webhookFindings(inside: Inside<Topics>): Finding[] {
  return inside.webhooks.flatMap(({ metadata, webhooks = [] }) => {
    const name = `webhook/${metadata?.name}`;
    const found = (webhooks as Webhook[]).flatMap((webhook) => {
      const message = webhook.failurePolicy === "Ignore" ? undefined : objectionTo(webhook, inside);
      return message
        ? [{ name, message: `${webhook.name} ${message}`, isWarning: Boolean(webhook.matchConditions?.length) }]
        : [];
    });
    return found.toSorted((a, b) => Number(a.isWarning) - Number(b.isWarning)).slice(0, 1);
  });
}

function objectionTo(webhook: Webhook, { namespaces, endpointSlices, pods }: Inside<Topics>): string | undefined {
  const {
    clientConfig: { service },
    namespaceSelector = {},
    objectSelector = {},
  } = webhook;
  if (!service) return undefined;
  const covers = (name?: string) =>
    namespaces.some(({ metadata }) => metadata?.name === name && selects(namespaceSelector, metadata?.labels));
  const endpoints = endpointSlices
    .filter(
      ({ metadata }) =>
        metadata?.namespace === service.namespace && metadata.labels?.["kubernetes.io/service-name"] === service.name,
    )
    .flatMap((slice) => slice.endpoints ?? []);
  const own = new Set(endpoints.map(({ targetRef }) => targetRef?.uid));
  const judged = intercepts(webhook, "CREATE", "", "pods")
    ? pods.filter(({ metadata }) => covers(metadata?.namespace) && selects(objectSelector, metadata?.labels))
    : [];
  const isOnTheWay =
    judged.length > 0 ||
    intercepts(webhook, "CREATE", "", "pods/eviction") ||
    intercepts(webhook, "UPDATE", "", "nodes") ||
    (covers("kube-system") && intercepts(webhook, "UPDATE", "apps", "daemonsets"));
  if (isOnTheWay && !endpoints.some(({ conditions }) => conditions?.ready !== false))
    return `fails closed, and its Service ${service.namespace}/${service.name} has no ready pod, so it refuses what an upgrade does; start it, or delete the webhook`;
  const vital = judged.find(
    ({ metadata }) =>
      own.has(metadata?.uid) ||
      (metadata?.namespace === "kube-system" && metadata.name?.startsWith("konnectivity-agent")),
  );
  return (
    vital &&
    `fails closed on pod ${vital.metadata?.namespace}/${vital.metadata?.name}, which it needs in order to answer, so a drain can lock both out; ` +
      `leave ${vital.metadata?.namespace} out of its namespaceSelector, or set failurePolicy: Ignore`
  );
}
