import { readFileSync } from "node:fs";
import type { OutgoingHttpHeaders } from "node:http";
import type { RequestOptions } from "node:https";
import { CredentialPlugin } from "./credential-plugin";
import { type Cluster, type KubeconfigFile, readKubeconfigs, type User } from "./kubeconfig-files";
import { proxyFor } from "./proxy";

export { isKubeconfigContent } from "./kubeconfig-files";

/** How to reach a cluster. */
export interface Connection {
  /** A path or the file's content. Without it, `$KUBECONFIG` or `~/.kube/config` is searched for `context`. */
  readonly kubeconfig?: string;
  readonly context?: string;
}

/** What a kubeconfig gives a client. */
export interface Login {
  readonly context: string;
  readonly server: string;
  readonly entries: Entries;
  /** Takes as long as a credential plugin does. */
  authorize(): Promise<Authorization>;
}

/** What a context names, as the files have it. */
export interface Entries {
  readonly context: string;
  readonly namespace?: string;
  readonly cluster: Cluster;
  readonly user: User;
}

export interface Authorization {
  /** The credentials, the trust and the proxy for one request. */
  readonly options: RequestOptions & { headers: OutgoingHttpHeaders };
  /** Drops a plugin's credential that the server has refused. */
  readonly forget?: () => void;
  /** When a plugin's credential expires. */
  readonly expires?: string;
}

export async function loadKubeconfig(connection: Connection): Promise<Login> {
  // Loaded late, since rendering and mocks ask no cluster.
  const { KubeConfig } = await import("@kubernetes/client-node");
  const entries = choose(readKubeconfigs(KubeConfig, connection.kubeconfig), connection.context);
  const { context, user } = entries;
  const server = new URL(entries.cluster.server);
  const cluster = {
    ...entries.cluster,
    skipTLSVerify: server.protocol === "http:" || entries.cluster.skipTLSVerify,
    proxyUrl: entries.cluster.proxyUrl || proxyFor(server),
  };
  const { exec, tokenFile, ...rest } = user;
  const config = new KubeConfig();
  config.loadFromClusterAndUser(cluster, { ...rest, token: tokenFile ? undefined : user.token });
  const hasCredential = tokenFile || user.token || user.username || user.certData || user.certFile;
  const plugin =
    exec && !hasCredential
      ? new CredentialPlugin(
          exec,
          exec.provideClusterInfo ? { ...clusterFields(cluster), config: cluster.pluginConfig } : undefined,
        )
      : undefined;

  async function authorize(): Promise<Authorization> {
    const credential = await plugin?.credential();
    try {
      // Read each time, since whoever writes such a file also renews it.
      const token = tokenFile ? readFileSync(tokenFile, "utf8").trim() : credential?.token;
      const options = {
        headers: { ...user.headers, ...(token && { Authorization: `Bearer ${token}` }) },
        cert: credential?.clientCertificateData,
        key: credential?.clientKeyData,
        // Go trusts every certificate that it is given, and OpenSSL otherwise only roots.
        allowPartialTrustChain: true,
      };
      await config.applyToHTTPSOptions(options);
      const forget = credential && (() => plugin?.forget(credential));
      return { options, forget, expires: credential?.expirationTimestamp };
    } catch (error) {
      // Node quotes the path, which may be a credential in the wrong field.
      const { code, syscall, message } = error as NodeJS.ErrnoException;
      const reason = syscall ? `a token, key or certificate file cannot be read (${code})` : message;
      throw new Error(`in the kubeconfig's context "${context}", ${reason}`);
    }
  }
  return { context, server: cluster.server, entries, authorize };
}

/** Of several files, the first that has a name or a current context gives it. */
function choose(files: readonly KubeconfigFile[], wanted = ""): Entries {
  const context = wanted || (files.find((file) => file.currentContext)?.currentContext ?? "");
  const contexts = files.flatMap((file) => file.contexts);
  const link = contexts.find(({ name }) => name === context);
  if (!link) {
    const known = [...new Set(contexts.map(({ name }) => name))].join(", ") || "none";
    throw new Error(`the kubeconfig has no context "${context}" (it has: ${known})`);
  }
  const cluster = files.flatMap((file) => file.clusters).find(({ name }) => name === link.cluster);
  if (!cluster || !URL.canParse(cluster.server))
    throw new Error(`the kubeconfig's context "${context}" has no cluster whose server is a URL`);
  // As in kubectl, a server without TLS is allowed, and gets no credential.
  const isPlain = new URL(cluster.server).protocol === "http:";
  const user = isPlain ? undefined : files.flatMap((file) => file.users).find(({ name }) => name === link.user);
  return { context, namespace: link.namespace, cluster, user: user ?? { name: "anonymous" } };
}

/** The cluster in the file's own field names, with nothing left in other files. */
export function clusterFields(cluster: Cluster) {
  return {
    server: cluster.server,
    "tls-server-name": cluster.tlsServerName,
    "insecure-skip-tls-verify": cluster.skipTLSVerify || undefined,
    "certificate-authority-data": cluster.caFile ? readFileSync(cluster.caFile, "base64") : cluster.caData,
    "proxy-url": cluster.proxyUrl,
  };
}
