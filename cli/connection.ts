import { resolve } from "node:path";
import { parse } from "yaml";
import { type Connection, isKubeconfigContent } from "../components/runtime/kubeconfig";
import { unpinned } from "../components/runtime/pinned-kubeconfig";

/** The connection as a program that runs in `folder` would make it. */
export function connectionFrom(folder: string, stored: Connection): Connection {
  const { kubeconfig, context } = unpinned(stored);
  const isPath = kubeconfig && !isKubeconfigContent(kubeconfig) && !kubeconfig.startsWith("~/");
  return { kubeconfig: isPath ? resolve(folder, kubeconfig) : kubeconfig, context };
}

/** The one cluster of a kubeconfig that Seedbed wrote, with its CAs in PEM. What is missing is empty. */
export function clusterIn(kubeconfig: string): { server: string; authorities: string } {
  const { clusters } = parse(kubeconfig) as { clusters?: { cluster?: Partial<Record<string, string>> }[] };
  const { server = "", "certificate-authority-data": bundle = "" } = clusters?.[0]?.cluster ?? {};
  return { server, authorities: Buffer.from(bundle, "base64").toString() };
}
