/** kube2iam hands on every path that it does not serve itself, the user data among them, whose token leads to any node's identity. */
import { haproxyConfig } from "../../kubernetes/haproxy";
import type { PodSettings } from "../../kubernetes/hosting";
import { imageFor } from "../../kubernetes/images";
import { type Container, CONTAINER_SECURITY, POD_SECURITY } from "../../kubernetes/pod";

export const FILTER = "metadata-filter";
const [HOST, PORT] = ["127.0.0.1", 8182];
export const FILTER_URL = `http://${HOST}:${PORT}`;

/** An HTTP proxy that leads only to `service`, and only to what describes the machine. */
export function filterConfig(listen: string, service: string): string {
  return haproxyConfig(
    1,
    `listen metadata
  mode http
  bind ${listen}
  acl described path_reg ^/[a-z0-9.-]+/(meta-data|dynamic|api)(/|$)
  acl winding path_sub -i .. %2e %2f %25
  http-request deny unless described !winding
  http-request set-uri %[pathq]
  server metadata ${service}
`,
  );
}

const ANNOTATION = "seedbed.io/metadata-filter";
const [FOLDER, FILE] = ["/etc/metadata-filter", "haproxy.cfg"];

/** Of the pod. A ConfigMap could not be created in a shoot that sleeps. */
export const FILTER_ANNOTATIONS = { [ANNOTATION]: filterConfig(`${HOST}:${PORT}`, "169.254.169.254:80") };

export function filterContainer(settings: PodSettings): Container {
  const items = [{ path: FILE, fieldRef: { fieldPath: `metadata.annotations['${ANNOTATION}']` } }];
  return {
    name: FILTER,
    image: imageFor("haproxy", settings),
    command: ["haproxy", "-db", "-f", `${FOLDER}/${FILE}`],
    resources: { requests: { cpu: "10m", memory: "32Mi" } },
    mounts: { [FOLDER]: { volume: { name: FILTER, downwardAPI: { items } }, readOnly: true } },
    livenessProbe: { tcpSocket: { host: HOST, port: PORT }, timeoutSeconds: 15, failureThreshold: 6 },
    securityContext: { ...CONTAINER_SECURITY, runAsNonRoot: true, runAsUser: POD_SECURITY.runAsUser },
  };
}
