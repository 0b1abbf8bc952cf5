import type { V1LabelSelector } from "@kubernetes/client-node";

/** An empty selector matches everything. */
export function selects(
  { matchLabels = {}, matchExpressions = [] }: V1LabelSelector,
  labels: Readonly<Partial<Record<string, string>>> = {},
): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const value = labels[key];
      const isMet = value !== undefined && (!operator.endsWith("In") || Boolean(values?.includes(value)));
      return operator === "In" || operator === "Exists" ? isMet : !isMet;
    })
  );
}
