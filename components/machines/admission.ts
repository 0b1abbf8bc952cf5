export const ADMISSION = "admissionregistration.k8s.io";

/** The requests that a webhook or an admission policy is for. */
export function requestsFor(group: string, version: string, resources: string[], operations = ["CREATE", "UPDATE"]) {
  return { apiGroups: [group], apiVersions: [version], resources, operations };
}
