import type { RequestOptions } from "node:https";
import { homedir } from "node:os";
import { getProxyForUrl } from "proxy-from-env";
import { contains, familyOf, isRoutable, parseRange } from "../kubernetes/addresses";
import { plainLogin } from "./plain-kubeconfig";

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
  /** Adds the credentials, and the proxy if there is one. */
  authorize(options: RequestOptions): unknown;
}

/** Longer text on one line may be an encoded kubeconfig, and is never quoted. */
const LONGEST_PATH = 200;

export function isKubeconfigContent(kubeconfig: string): boolean {
  return /\n|^\s*\{/.test(kubeconfig);
}

export async function loadKubeconfig({ kubeconfig, context }: Connection): Promise<Login> {
  const plain =
    kubeconfig && plainLogin(isKubeconfigContent(kubeconfig) ? { content: kubeconfig } : { path: kubeconfig }, context);
  if (!plain || proxyFor(plain.server)) return loadWithLibrary({ kubeconfig, context });
  return { context: plain.context, server: plain.server, authorize: (options) => Object.assign(options, plain.tls) };
}

async function loadWithLibrary({ kubeconfig, context }: Connection): Promise<Login> {
  // Loaded late and by file: the whole client takes longer to load than a shoot takes to render.
  const config = new (await import("@kubernetes/client-node/dist/config.js")).KubeConfig();
  const inline = kubeconfig !== undefined && isKubeconfigContent(kubeconfig);
  try {
    if (!kubeconfig) config.loadFromDefault();
    else if (inline) config.loadFromString(kubeconfig);
    else config.loadFromFile(kubeconfig.replace(/^~(?=\/)/, homedir()));
  } catch (error) {
    // The parser's own message quotes the file, keys included.
    const code = (error as NodeJS.ErrnoException).code;
    const reason = code === "ENOENT" ? "does not exist" : `cannot be read as a kubeconfig${code ? ` (${code})` : ""}`;
    if (!inline && kubeconfig && kubeconfig.length > LONGEST_PATH)
      throw new Error("it is neither a path nor a kubeconfig; decode it if it is in base64");
    throw new Error(`${inline || !kubeconfig ? "the kubeconfig" : kubeconfig} ${reason}`);
  }
  if (context) config.setCurrentContext(context);
  const cluster = config.getCurrentCluster();
  if (!cluster) {
    const known =
      config
        .getContexts()
        .map(({ name }) => name)
        .join(", ") || "none";
    throw new Error(`the kubeconfig has no context "${config.getCurrentContext() ?? ""}" (it has: ${known})`);
  }
  Object.assign(cluster, { proxyUrl: cluster.proxyUrl ?? proxyFor(cluster.server) });
  return {
    context: config.getCurrentContext(),
    server: cluster.server,
    authorize: (options) => config.applyToHTTPSOptions(options),
  };
}

/** The proxy that kubectl and the Pulumi provider take from the environment. Unlike Node's tools, they exempt loopback and ranges. */
export function proxyFor(server: string): string | undefined {
  const host = new URL(server).hostname.replace(/^\[|\]$/g, "");
  const ranges = (process.env.NO_PROXY ?? process.env.no_proxy ?? "")
    .split(",")
    .flatMap((entry) => parseRange(entry.trim()) ?? []);
  const isDirect =
    host === "localhost" || (familyOf(host) && !isRoutable(host)) || ranges.some((range) => contains(range, host));
  return (!isDirect && getProxyForUrl(server)) || undefined;
}
