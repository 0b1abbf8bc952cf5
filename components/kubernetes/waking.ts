/** Admission webhooks that would keep a shoot from waking, once its machines and so the webhooks' own pods have gone. */
import type { V1LabelSelector, V1ValidatingWebhook, V1ValidatingWebhookConfiguration } from "@kubernetes/client-node";
import type { Labels } from "./names";

export type WebhookConfiguration = V1ValidatingWebhookConfiguration;

function selects({ matchLabels = {}, matchExpressions = [] }: V1LabelSelector = {}, labels: Labels): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const isThere = Object.hasOwn(labels, key) && (!values?.length || values.includes(labels[key] ?? ""));
      return isThere === ["In", "Exists"].includes(operator);
    })
  );
}

function blocked(webhook: V1ValidatingWebhook, labelsOf: (namespace: string) => Labels): string | undefined {
  const { clientConfig, failurePolicy, matchConditions, objectSelector, namespaceSelector, rules = [] } = webhook;
  const home = clientConfig?.service?.namespace;
  // With conditions or labels to match, whoever wrote it may have left a way in that cannot be seen here.
  if (!home || failurePolicy === "Ignore" || matchConditions?.length || !selects(objectSelector, {})) return undefined;
  const has = (list: readonly string[] = [], name: string) => list.some((one) => [name, "*", "*/*"].includes(one));
  const validates = (group: string, resource: string, otherScope: string) =>
    rules.some(
      ({ apiGroups, resources, operations, scope }) =>
        has(apiGroups, group) && has(resources, resource) && has(operations, "CREATE") && scope !== otherScope,
    );
  if (
    validates("", "nodes", "Namespaced") ||
    validates("certificates.k8s.io", "certificatesigningrequests", "Namespaced")
  )
    return "node";
  const namespace = ["kube-system", home].find((name) =>
    selects(namespaceSelector, { ...labelsOf(name), "kubernetes.io/metadata.name": name }),
  );
  return namespace && validates("", "pods", "Cluster") ? `pod in ${namespace}` : undefined;
}

/** A message for each such webhook. */
export function obstaclesToWaking(
  configurations: readonly WebhookConfiguration[],
  labelsOf: (namespace: string) => Labels,
): string[] {
  return configurations.flatMap(({ metadata, webhooks = [] }) =>
    webhooks.flatMap((webhook) => {
      const what = blocked(webhook, labelsOf);
      return what
        ? `webhook ${webhook.name} of ${metadata?.name} refuses every new ${what} until its own pod runs, so the shoot could not wake; ` +
            "set its failurePolicy: Ignore, or have it spare nodes, kube-system and its own namespace"
        : [];
    }),
  );
}
