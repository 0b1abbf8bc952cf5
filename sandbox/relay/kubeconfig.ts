import { parse, stringify } from "yaml";

interface Kubeconfig {
  readonly clusters: { cluster: Record<string, unknown> }[];
}

/** Points a kubeconfig at a loopback port. The certificate is still verified, under a name that every API server has. */
export function throughRelay(kubeconfig: string, port: number): string {
  const config = parse(kubeconfig) as Kubeconfig;
  for (const { cluster } of config.clusters) {
    Object.assign(cluster, { server: `https://127.0.0.1:${port}`, "tls-server-name": "kubernetes" });
  }
  return stringify(config);
}
