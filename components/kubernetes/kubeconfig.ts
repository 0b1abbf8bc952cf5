export const base64 = (text = ""): string => Buffer.from(text).toString("base64");

/** A kubeconfig with one cluster, one user and one context, all called `name`. */
export function kubeconfigFor(name: string, cluster: object, user: object, namespace?: string) {
  return {
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    clusters: [{ name, cluster }],
    users: [{ name, user }],
  };
}
