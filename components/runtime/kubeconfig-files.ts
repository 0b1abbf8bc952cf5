import type * as client from "@kubernetes/client-node";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { parse } from "yaml";
import type { Exec } from "./credential-plugin";

export interface Cluster extends client.Cluster {
  /** For the user's credential plugin. */
  readonly pluginConfig?: unknown;
}

export interface User extends client.User {
  readonly exec?: Exec;
  readonly tokenFile?: string;
  /** The rest of whom the user acts as, beside the name. */
  readonly headers?: Readonly<Record<string, string | string[] | undefined>>;
  /** All of it, in the file's own field names. */
  readonly impersonation?: object;
}

export interface KubeconfigFile {
  readonly currentContext?: string;
  readonly contexts: readonly client.Context[];
  readonly clusters: readonly Cluster[];
  readonly users: readonly User[];
}

/** The fields that the client library drops. */
interface Dropped {
  clusters?: { name: string; cluster?: { extensions?: { name: string; extension: unknown }[] } }[];
  users?: {
    name: string;
    user?: {
      tokenFile?: string;
      "as-uid"?: string;
      "as-groups"?: string[];
      "as-user-extra"?: Record<string, string[]>;
    };
  }[];
}

/** Longer text on one line may be an encoded kubeconfig, and is never quoted. */
const LONGEST_PATH = 200;

export function isKubeconfigContent(kubeconfig: string): boolean {
  return /\n|^\s*\{/.test(kubeconfig);
}

/** The given path or content, or else the files that kubectl would search, in its order. */
export function readKubeconfigs(Reader: typeof client.KubeConfig, kubeconfig: string | undefined): KubeconfigFile[] {
  const searched = (process.env.KUBECONFIG || join(homedir(), ".kube", "config")).split(delimiter);
  return (kubeconfig ? [kubeconfig] : searched.filter(existsSync)).flatMap((source) => {
    const path = isKubeconfigContent(source) ? undefined : source.replace(/^~(?=\/)/, homedir());
    try {
      return read(new Reader(), path ? readFileSync(path, "utf8") : source, resolve(dirname(path ?? "."))) ?? [];
    } catch (error) {
      if (path && source.length > LONGEST_PATH)
        throw new Error("it is neither a path nor a kubeconfig; decode it if it is in base64");
      // The parser's own message quotes the file, keys included.
      const { code, syscall } = error as NodeJS.ErrnoException;
      const reason =
        code === "ENOENT" ? "does not exist" : `cannot be read as a kubeconfig${syscall ? ` (${code})` : ""}`;
      throw new Error(`${path ? source : "the kubeconfig"} ${reason}`);
    }
  });
}

/** Undefined for an empty file. */
function read(config: client.KubeConfig, text: string, folder: string): KubeconfigFile | undefined {
  const dropped = parse(text, { logLevel: "error" }) as Dropped | null;
  if (!dropped) return undefined;
  config.loadFromString(text, { onInvalidEntry: "filter" });
  config.makePathsAbsolute(folder);
  const clusters = config.clusters.map((cluster) => {
    const extensions = dropped.clusters?.find(({ name }) => name === cluster.name)?.cluster?.extensions;
    const forPlugin = extensions?.find(({ name }) => name === "client.authentication.k8s.io/exec");
    return { ...cluster, pluginConfig: forPlugin?.extension };
  });
  const users = config.users.map((user: User) => {
    const more = dropped.users?.find(({ name }) => name === user.name)?.user ?? {};
    const extras = Object.entries(more["as-user-extra"] ?? {});
    const { exec } = user;
    return {
      ...user,
      // A bare name is looked up on the PATH.
      exec:
        exec && basename(exec.command) !== exec.command ? { ...exec, command: resolve(folder, exec.command) } : exec,
      tokenFile: more.tokenFile && resolve(folder, more.tokenFile),
      impersonation: Object.fromEntries(Object.entries(more).filter(([field]) => /^as(-|$)/.test(field))),
      headers: {
        ...(more["as-uid"] && { "Impersonate-Uid": more["as-uid"] }),
        ...(more["as-groups"] && { "Impersonate-Group": more["as-groups"] }),
        ...Object.fromEntries(extras.map(([key, values]) => [`Impersonate-Extra-${encodeURIComponent(key)}`, values])),
      },
    };
  });
  return { currentContext: config.currentContext, contexts: config.contexts, clusters, users };
}
