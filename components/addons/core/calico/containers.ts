import { fromField } from "../../../kubernetes/flags";
import { imageFor } from "../../../kubernetes/images";
import type { Container, Content } from "../../../kubernetes/pod";
import { hostDirectory } from "../../workload";
import type { Settings } from "../settings";
import { KERNEL_MODULES, variables, XTABLES_LOCK } from "../workloads";
import { allocatesAddresses, type Network, networkVariables } from "./network";

export const TYPHA = "calico-typha";
export const TYPHA_PORT = 5473;
export const TYPHA_SHUTDOWN_SECONDS = 300;
export const PLUGIN_CONFIG_KEY = "cni_network_config";

const PLUGIN_CONFIGS = { "/host/etc/cni/net.d": hostDirectory("cni-net-dir", "/etc/cni/net.d") };

const exec = (...command: string[]) => ({ exec: { command }, periodSeconds: 10, timeoutSeconds: 10 });
const PATIENT = { initialDelaySeconds: 10, failureThreshold: 6 };

export function installer(settings: Settings, configMap: Content): Container {
  return {
    name: "install-cni",
    image: imageFor("calicoCNI", settings),
    command: ["/opt/cni/bin/install"],
    env: [
      fromField("KUBERNETES_NODE_NAME", "spec.nodeName"),
      ...variables({
        CNI_CONF_NAME: "10-calico.conflist",
        CNI_NETWORK_CONFIG_FILE: `/etc/calico-config/${PLUGIN_CONFIG_KEY}`,
        SLEEP: "false",
      }),
    ],
    securityContext: { privileged: true },
    resources: { requests: { cpu: "10m", memory: "32Mi" } },
    mounts: {
      "/etc/calico-config": { configMap },
      "/host/opt/cni/bin": hostDirectory("cni-bin-dir", "/opt/cni/bin"),
      ...PLUGIN_CONFIGS,
    },
  };
}

export function nodeAgent(settings: Settings, network: Network): Container {
  const daemons = network.encapsulation === "ipip" ? ["felix", "bird"] : ["felix"];
  const check = (state: string) => exec("/bin/calico-node", ...daemons.map((daemon) => `-${daemon}-${state}`));
  return {
    name: "calico-node",
    image: imageFor("calicoNode", settings),
    env: [
      fromField("NODENAME", "spec.nodeName"),
      ...variables({
        DATASTORE_TYPE: "kubernetes",
        WAIT_FOR_DATASTORE: "true",
        CALICO_DISABLE_FILE_LOGGING: "true",
        FELIX_DEFAULTENDPOINTTOHOSTACTION: "ACCEPT",
        FELIX_HEALTHENABLED: "true",
        FELIX_USAGEREPORTINGENABLED: "false",
        FELIX_TYPHAK8SSERVICENAME: settings.addons.calico.typha.enabled ? TYPHA : undefined,
        ...networkVariables(network),
      }),
    ],
    securityContext: { privileged: true },
    lifecycle: { preStop: { exec: { command: ["/bin/calico-node", "-shutdown"] } } },
    livenessProbe: { ...check("live"), ...PATIENT },
    readinessProbe: check("ready"),
    resources: { requests: { cpu: "150m", memory: "128Mi" } },
    mounts: {
      "/var/run/calico": hostDirectory("var-run-calico", "/var/run/calico"),
      "/var/lib/calico": hostDirectory("var-lib-calico", "/var/lib/calico"),
      ...PLUGIN_CONFIGS,
      ...XTABLES_LOCK,
      ...KERNEL_MODULES,
    },
  };
}

export function controllers(settings: Settings): Container {
  return {
    name: "calico-kube-controllers",
    image: imageFor("calicoKubeControllers", settings),
    env: variables({ DATASTORE_TYPE: "kubernetes", ENABLED_CONTROLLERS: "node" }),
    livenessProbe: { ...exec("/usr/bin/check-status", "-l"), ...PATIENT },
    readinessProbe: exec("/usr/bin/check-status", "-r"),
    resources: { requests: { cpu: "10m", memory: "64Mi" } },
    mounts: { "/status": { scratch: "status" } },
  };
}

export function typha(settings: Settings, network: Network): Container {
  const get = (path: string) => ({
    httpGet: { path, port: 9098, host: "localhost" },
    periodSeconds: 10,
    timeoutSeconds: 10,
  });
  return {
    name: TYPHA,
    image: imageFor("calicoTypha", settings),
    // It tells all of the cluster to whoever connects, so it keeps off a node's public address.
    env: [
      fromField("TYPHA_SERVERHOST", "status.hostIP"),
      ...variables({
        TYPHA_DATASTORETYPE: "kubernetes",
        TYPHA_HEALTHENABLED: "true",
        TYPHA_CONNECTIONREBALANCINGMODE: "kubernetes",
        TYPHA_SHUTDOWNTIMEOUTSECS: String(TYPHA_SHUTDOWN_SECONDS),
        TYPHA_LOGFILEPATH: "none",
        TYPHA_LOGSEVERITYSYS: "none",
        USE_POD_CIDR: String(!allocatesAddresses(network)),
      }),
    ],
    ports: [{ name: TYPHA, containerPort: TYPHA_PORT, protocol: "TCP" }],
    livenessProbe: { ...get("/liveness"), ...PATIENT },
    readinessProbe: get("/readiness"),
    resources: { requests: { cpu: "50m", memory: "128Mi" } },
  };
}
