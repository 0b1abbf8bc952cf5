/**
 * `pulumi destroy` and `pulumi refresh` run no guard: the provider goes wherever its stored settings lead, and a path and
 * a context name may lead to another cluster by then. So the state holds a kubeconfig with the seed's own address and CA.
 * Its credential plugin reads the user's file at each start, so credentials can be renewed and stay out of the state.
 */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { kubeconfigFor } from "../kubernetes/kubeconfig";
import { clusterFields, type Connection, loadKubeconfig, type Login } from "./kubeconfig";

type ClusterFields = ReturnType<typeof clusterFields>;

/** Stored in the state, under the extension of this name. */
const SOURCE = "seedbed.io/source";
const EXEC_API = "client.authentication.k8s.io/v1";
/** As often as client-go reads a token file. */
const REREAD_MS = 60_000;

interface Pinned {
  readonly clusters: readonly { readonly cluster: ClusterFields }[];
  readonly extensions?: readonly { readonly name: string; readonly extension: Connection & { plugin: string } }[];
}

/** `path` is the file that `login` came from, or empty for kubectl's own. `plugin` is bin/seed-credential.js. */
export function pin({ entries }: Login, path: string, plugin: string): { kubeconfig: string; isSecret: boolean } {
  const { context: name, namespace, cluster, user } = entries;
  const source = { kubeconfig: path, context: name };
  const exec = {
    apiVersion: EXEC_API,
    command: "node",
    args: [plugin, JSON.stringify(source)],
    interactiveMode: "Never",
    provideClusterInfo: true,
  };
  // A plugin can hand over only a token or a certificate.
  const { username, password } = user;
  const isPlugged = user.token || user.tokenFile || user.certData || user.certFile || user.exec || user.authProvider;
  const credential = { ...user.impersonation, ...(isPlugged ? { exec } : { username, password }) };
  const kubeconfig = JSON.stringify({
    ...kubeconfigFor(name, clusterFields(cluster), credential, namespace),
    extensions: [{ name: SOURCE, extension: { ...source, plugin } }],
  });
  return { kubeconfig, isSecret: Boolean(password) || `${cluster.server}${cluster.proxyUrl}`.includes("@") };
}

function readPin(kubeconfig = "") {
  if (!kubeconfig.startsWith("{") || !kubeconfig.includes(SOURCE)) return undefined;
  const { clusters, extensions } = JSON.parse(kubeconfig) as Pinned;
  const source = extensions?.find(({ name }) => name === SOURCE)?.extension;
  return source && { ...source, cluster: clusters[0]?.cluster };
}

/** The path and context that a provider's settings were made from. */
export function unpinned(stored: Connection): Connection {
  const { kubeconfig, context } = readPin(stored.kubeconfig) ?? stored;
  return { kubeconfig, context };
}

/** Whether a refresh in `folder` may fail until a run has pinned the seed again, as after a new address or CA. */
export async function isPinOutdated(stored: Connection, folder: string): Promise<boolean> {
  const pinned = readPin(stored.kubeconfig);
  if (!pinned) return false;
  if (!existsSync(resolve(folder, pinned.plugin))) return true;
  const { kubeconfig: path, context } = pinned;
  const kubeconfig = path && !path.startsWith("~/") ? resolve(folder, path) : path;
  const now = await loadKubeconfig({ kubeconfig, context }).catch(() => undefined);
  return !now || JSON.stringify(clusterFields(now.entries.cluster)) !== JSON.stringify(pinned.cluster);
}

/** What the plugin prints. It refuses if `source` has become another cluster's, whose credential is not for the seed's eyes. */
export async function credentialFor(source: Connection, pinned: Partial<ClusterFields>): Promise<object> {
  const login = await loadKubeconfig(source);
  const { user, cluster } = login.entries;
  const now = clusterFields(cluster);
  const authority = (fields: Partial<ClusterFields>) => atob(fields["certificate-authority-data"] ?? "").trim();
  if (authority(now) !== authority(pinned) || (!authority(now) && now.server !== pinned.server)) {
    throw new Error(
      `its context "${login.context}" now has another ${now.server === pinned.server ? "CA" : `server (${now.server})`} than the seed that this stack lives on (${pinned.server}); ` +
        "point it back at the seed. If the seed itself has changed, first run `pulumi up` without --refresh",
    );
  }
  const { options, expires } = await login.authorize();
  const isRenewed = user.tokenFile || user.authProvider;
  const status = {
    token: /^Bearer (.+)/.exec(String(options.headers.Authorization))?.[1],
    clientCertificateData: options.cert?.toString(),
    clientKeyData: options.key?.toString(),
    expirationTimestamp: isRenewed ? new Date(Date.now() + REREAD_MS).toISOString() : expires,
  };
  return { apiVersion: EXEC_API, kind: "ExecCredential", status };
}
