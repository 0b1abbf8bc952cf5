import { parseDocument } from "yaml";
import { base64, kubeconfigFor } from "../kubernetes/kubeconfig";
import { yaml } from "../kubernetes/yaml";
import type { KeyPair } from "./certificates";

export interface KubeconfigArgs {
  /** The name of the cluster, its context and its user. */
  readonly name: string;
  readonly server: string;
  /** The certificates, in PEM, of the CAs that may have signed the server's. */
  readonly authorities: string;
  readonly client: KeyPair;
}

export function kubeconfig({ name, server, authorities, client }: KubeconfigArgs): string {
  const user = { "client-certificate-data": base64(client.certificate), "client-key-data": base64(client.privateKey) };
  return yaml(kubeconfigFor(name, { server, "certificate-authority-data": base64(authorities) }, user));
}

/** One of these kubeconfigs, for another way to the same shoot. `serverName` is the name to expect in its certificate. */
export function repointed(text: string, server: string, serverName?: string): string {
  const document = parseDocument(text);
  document.setIn(["clusters", 0, "cluster", "server"], server);
  if (serverName) document.setIn(["clusters", 0, "cluster", "tls-server-name"], serverName);
  return document.toString();
}
