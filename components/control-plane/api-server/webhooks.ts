import * as pulumi from "@pulumi/pulumi";
import { base64, kubeconfigFor } from "../../kubernetes/kubeconfig";
import { yaml } from "../../kubernetes/yaml";
import type { ApiServerSpec } from "../../spec/control-plane";
import type { WebhookServer } from "../../spec/webhooks";

/** Where the API server finds the kubeconfigs by which it calls the servers that the config names. */
export const WEBHOOKS = "/srv/kubernetes/webhooks";
export const AUDIT_FILE = "audit.kubeconfig";

export const authorizerFile = (name: string) => `authorizer-${name}.kubeconfig`;

/** By name. They may hold tokens. */
export function webhookFiles(
  { auditWebhook, authorization }: ApiServerSpec,
  credentials: Readonly<Record<string, pulumi.Input<string>>>,
): Record<string, pulumi.Output<string>> {
  const kubeconfig = ({ url, caBundle, token }: WebhookServer) =>
    pulumi.output(token && credentials[token.fromCredentials]).apply((secret) => {
      const cluster = { server: url, "certificate-authority-data": caBundle && base64(caBundle) };
      // A token that was piped into `pulumi config set` may end in a line break, which no header can hold.
      return yaml(kubeconfigFor("webhook", cluster, { token: secret?.trim() }));
    });
  return Object.fromEntries([
    ...(auditWebhook ? [[AUDIT_FILE, kubeconfig(auditWebhook)] as const] : []),
    ...(authorization?.webhooks ?? []).map((webhook) => [authorizerFile(webhook.name), kubeconfig(webhook)] as const),
  ]);
}
