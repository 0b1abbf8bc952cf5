import { base64, kubeconfigFor } from "../components/kubernetes/kubeconfig";
import { yaml } from "../components/kubernetes/yaml";
import { didYouMean } from "../components/spec/wording";
import { InputError } from "./command";
import { clusterIn } from "./connection";
import { adminOf } from "./deployed";
import type { DeployedShoot } from "./state";

/** Holds no secret: kubectl has the plugin kubelogin fetch a token from the provider. */
export function oidcKubeconfig(shoot: DeployedShoot, wanted: string | undefined): string {
  const { name, providers } = shoot;
  const provider = providers.find(({ issuer }) => issuer.url === (wanted ?? issuer.url));
  if (providers.length === 0)
    throw new InputError(
      `--oidc: shoot ${name} has no identity provider; set kubeAPIServer.oidc, and run \`pulumi up\``,
    );
  const urls = providers.map(({ issuer }) => issuer.url);
  if (!provider)
    throw new InputError(`--issuer: shoot ${name} has no such provider; ${didYouMean(wanted ?? "", urls)}`);

  const { url, audiences, certificateAuthority } = provider.issuer;

  // Providers leave these claims out unless their scope is asked for.
  const mappings = JSON.stringify(provider.claimMappings).replaceAll(/"(username|groups)":/g, "");
  const scopes = Object.entries({ email: /\bemail\b/, groups: /\bgroups\b/, profile: /\b(preferred_username|name)\b/ });
  const args = [
    "oidc-login",
    "get-token",
    `--oidc-issuer-url=${url}`,
    `--oidc-client-id=${audiences[0]}`,
    ...scopes.flatMap(([scope, claims]) => (claims.test(mappings) ? `--oidc-extra-scope=${scope}` : [])),
    ...(certificateAuthority ? [`--certificate-authority-data=${base64(certificateAuthority)}`] : []),
  ];
  const exec = {
    apiVersion: "client.authentication.k8s.io/v1",
    command: "kubectl",
    args,
    interactiveMode: "IfAvailable",
  };
  const { server, authorities } = clusterIn(adminOf(shoot).kubeconfig);
  return yaml(kubeconfigFor(name, { server, "certificate-authority-data": base64(authorities) }, { exec }));
}
