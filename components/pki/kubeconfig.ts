import { parseDocument, stringify } from "yaml";
import type { KeyPair } from "./certificates";

export interface KubeconfigArgs {
  /** The name of the cluster, its context and its user. */
  readonly name: string;
  readonly server: string;
  /** The certificates, in PEM, of the authorities that may have signed the server's. */
  readonly authorities: string;
  readonly client: KeyPair;
}

export function kubeconfig({ name, server, authorities, client }: KubeconfigArgs): string {
  const encode = (pem: string) => Buffer.from(pem).toString("base64");
  return stringify(
    {
      apiVersion: "v1",
      kind: "Config",
      "current-context": name,
      contexts: [{ name, context: { cluster: name, user: name } }],
      clusters: [{ name, cluster: { server, "certificate-authority-data": encode(authorities) } }],
      users: [
        {
          name,
          user: { "client-certificate-data": encode(client.certificate), "client-key-data": encode(client.privateKey) },
        },
      ],
    },
    { version: "1.1" },
  );
}

/** One of these kubeconfigs, for another way to the same shoot. `serverName` is the name to expect in its certificate. */
export function repointed(text: string, server: string, serverName?: string): string {
  const document = parseDocument(text);
  document.setIn(["clusters", 0, "cluster", "server"], server);
  if (serverName) document.setIn(["clusters", 0, "cluster", "tls-server-name"], serverName);
  return document.toString();
}
