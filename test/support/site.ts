/** An app on a node port, and a client of it. */
import { get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

const NODE_PORT = 30080;

export function site(image) {
  const metadata = { name: "site", labels: { app: "site" } };
  const selector = { matchLabels: metadata.labels };
  const readinessProbe = { httpGet: { path: "/passwd", port: 8080 }, periodSeconds: 2, timeoutSeconds: 5 };
  const containers = [{ name: "web", image, command: ["httpd", "-f", "-p", "8080", "-h", "/etc"], readinessProbe }];
  const topologySpreadConstraints = [
    { maxSkew: 1, topologyKey: "kubernetes.io/hostname", whenUnsatisfiable: "ScheduleAnyway", labelSelector: selector },
  ];
  // As process 1 it ignores SIGTERM, and so serves until the Service has let go of it.
  const template = { metadata, spec: { containers, topologySpreadConstraints, terminationGracePeriodSeconds: 6 } };
  const ports = [{ port: 8080, nodePort: NODE_PORT }];
  return [
    { apiVersion: "apps/v1", kind: "Deployment", metadata, spec: { replicas: 3, selector, template } },
    { apiVersion: "v1", kind: "Service", metadata, spec: { type: "NodePort", selector: metadata.labels, ports } },
    { apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata, spec: { minAvailable: 2, selector } },
  ];
}

export const request = (host) =>
  new Promise((resolve, reject) => {
    const options = { host, port: NODE_PORT, path: "/passwd", agent: false, signal: AbortSignal.timeout(10_000) };
    get(options, (answer) => answer.resume().on("end", resolve)).on("error", reject);
  });

/** Five requests a second, none of them retried. */
export function startClient(address) {
  const client = { answered: 0, failed: [], isOn: true };
  void (async () => {
    for (; client.isOn; await sleep(200))
      await request(address).then(
        () => client.answered++,
        (error) => client.failed.push(`${new Date().toISOString()} ${error.message}`),
      );
  })();
  return client;
}
