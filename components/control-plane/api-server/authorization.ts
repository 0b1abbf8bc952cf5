import { kubeconfigFor } from "../../kubernetes/kubeconfig";
import { CREDENTIAL_GUARD, OWNER_GROUP } from "../../kubernetes/names";
import { minorOf } from "../../kubernetes/versions";
import { yaml } from "../../kubernetes/yaml";
import type { ApiServerSpec } from "../../spec/control-plane";
import type { Authorizer, WebhookServer } from "../../spec/webhooks";
import { authorizerFile, WEBHOOKS } from "./webhooks";

export const AUTHORIZATION_FILE = "authorization.yaml";
const REFUSAL_FILE = "refusal.kubeconfig";

/** Nothing listens there. The path is what the refused user gets to read. */
const NOWHERE = "https://127.0.0.1:1/refused/only-the-stack-may-do-this/see-cloud.guardCredential";

const asked = (field: string) => `request.resourceAttributes.${field}`;

const BECOMES_OWNER = `${asked("verb")}.startsWith('impersonate') && ${asked("resource")} == 'groups' && ${asked("name")} == '${OWNER_GROUP}'`;

/** Admission never validates its own policies, and a mutating one could change the stack's webhooks as the stack writes them. */
const CHANGES_GUARD = [
  `${asked("group")} == 'admissionregistration.k8s.io'`,
  `${asked("subresource")} == ''`,
  `!(${asked("verb")} in ['get', 'list', 'watch'])`,
  `(${asked("resource")}.startsWith('mutatingadmissionpolic') || ${asked("resource")}.startsWith('validatingadmissionpolic') && ` +
    `(${asked("name")} == '${CREDENTIAL_GUARD}' || ${asked("verb")} == 'deletecollection'))`,
].join(" && ");

/**
 * Refuses what would lift the credential guard. RBAC cannot deny, and a webhook that never answers is the only way to do so
 * without running a server. Kubernetes lets the stack's own group pass before any authorizer.
 */
const refusal = (folder: string) =>
  webhook(CREDENTIAL_GUARD, `${folder}/${REFUSAL_FILE}`, {
    timeout: "1s",
    failurePolicy: "Deny",
    subjectAccessReviewVersion: "v1",
    matchConditions: [{ expression: `has(request.resourceAttributes) && (${BECOMES_OWNER} || ${CHANGES_GUARD})` }],
  });

type Settings = Omit<Authorizer, keyof WebhookServer | "name" | "beforeRBAC">;

function webhook(name: string, kubeConfigFile: string, settings: Settings): object {
  const { timeout, failurePolicy, subjectAccessReviewVersion, authorizedTTL, unauthorizedTTL, matchConditions } =
    settings;
  return {
    type: "Webhook",
    name,
    webhook: {
      timeout,
      failurePolicy,
      subjectAccessReviewVersion,
      authorizedTTL,
      unauthorizedTTL,
      matchConditionSubjectAccessReviewVersion: "v1",
      connectionInfo: { type: "KubeConfigFile", kubeConfigFile },
      matchConditions,
    },
  };
}

export interface AuthorizationSettings {
  readonly version: string;
  readonly config: ApiServerSpec;
  /** Only the stack may change the policy that guards the cloud's credential. */
  readonly guardCredential: boolean;
}

/** Without it, a flag names Node and RBAC. */
export function hasAuthorizationFile({ config, guardCredential }: AuthorizationSettings): boolean {
  return guardCredential || Boolean(config.authorization?.webhooks.length);
}

export function authorizationFiles(
  { version, config, guardCredential }: AuthorizationSettings,
  folder: string,
): Record<string, string> {
  const outside = (first: boolean) =>
    (config.authorization?.webhooks ?? [])
      .filter(({ beforeRBAC }) => beforeRBAC === first)
      .map((one) => webhook(one.name, `${WEBHOOKS}/${authorizerFile(one.name)}`, one));
  const builtIn = [
    { type: "Node", name: "node" },
    { type: "RBAC", name: "rbac" },
  ];
  return {
    [AUTHORIZATION_FILE]: yaml({
      apiVersion: `apiserver.config.k8s.io/${minorOf(version) < 33 ? "v1beta1" : "v1"}`,
      kind: "AuthorizationConfiguration",
      authorizers: [...(guardCredential ? [refusal(folder)] : []), ...outside(true), ...builtIn, ...outside(false)],
    }),
    ...(guardCredential && {
      [REFUSAL_FILE]: yaml(kubeconfigFor("nowhere", { server: NOWHERE }, {})),
    }),
  };
}
