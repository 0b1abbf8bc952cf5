import { CREDENTIAL_GUARD, OWNER_GROUP } from "../../kubernetes/names";
import { minorOf } from "../../kubernetes/versions";
import { yaml } from "../../kubernetes/yaml";

export const AUTHORIZATION_FILE = "authorization.yaml";
const REFUSAL_FILE = "refusal.kubeconfig";

/** Nothing listens there. The path is what the refused user gets to read. */
const NOWHERE = "https://127.0.0.1:1/refused/only-the-stack-may-do-this/see-cloud.guardCredential";

const asked = (field: string) => `request.resourceAttributes.${field}`;

const BECOMES_OWNER = `${asked("verb")}.startsWith('impersonate') && ${asked("resource")} == 'groups' && ${asked("name")} == '${OWNER_GROUP}'`;

/** Admission never judges its own policies, and a mutating one could change the stack's webhooks as the stack writes them. */
const CHANGES_GUARD = [
  `${asked("group")} == 'admissionregistration.k8s.io'`,
  `${asked("subresource")} == ''`,
  `!(${asked("verb")} in ['get', 'list', 'watch'])`,
  `(${asked("resource")}.startsWith('mutatingadmissionpolic') || ${asked("resource")}.startsWith('validatingadmissionpolic') && ` +
    `(${asked("name")} == '${CREDENTIAL_GUARD}' || ${asked("verb")} == 'deletecollection'))`,
].join(" && ");

/**
 * Node and RBAC, after a step that refuses what would lift the credential guard. RBAC cannot deny, and a webhook that never answers
 * is the only way to do so without running a server. Kubernetes lets the stack's own group pass before any of these.
 */
export function authorizationFiles(version: string, folder: string): Record<string, string> {
  const refusal = {
    type: "Webhook",
    name: CREDENTIAL_GUARD,
    webhook: {
      timeout: "1s",
      failurePolicy: "Deny",
      subjectAccessReviewVersion: "v1",
      matchConditionSubjectAccessReviewVersion: "v1",
      connectionInfo: { type: "KubeConfigFile", kubeConfigFile: `${folder}/${REFUSAL_FILE}` },
      matchConditions: [{ expression: `has(request.resourceAttributes) && (${BECOMES_OWNER} || ${CHANGES_GUARD})` }],
    },
  };
  return {
    [AUTHORIZATION_FILE]: yaml({
      apiVersion: `apiserver.config.k8s.io/${minorOf(version) < 32 ? "v1beta1" : "v1"}`,
      kind: "AuthorizationConfiguration",
      authorizers: [refusal, { type: "Node", name: "node" }, { type: "RBAC", name: "rbac" }],
    }),
    [REFUSAL_FILE]: yaml({
      apiVersion: "v1",
      kind: "Config",
      clusters: [{ name: "nowhere", cluster: { server: NOWHERE } }],
      contexts: [{ name: "nowhere", context: { cluster: "nowhere" } }],
      "current-context": "nowhere",
    }),
  };
}
