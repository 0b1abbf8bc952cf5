import type * as pulumi from "@pulumi/pulumi";
import { ACCOUNTS, cloudOf, type CloudSettings, credentialVariables } from "../clouds";
import { clusterDNSAddress, NODE_LOCAL_DNS_ADDRESS, type Ranges } from "../kubernetes/addresses";
import { type Hosting, proxyVariables } from "../kubernetes/hosting";
import { imageFor, resolveImage } from "../kubernetes/images";
import { machineControllerRelease } from "../kubernetes/images/machines";
import type { NetworkPath } from "../kubernetes/names";
import { type Container, type Content, probes } from "../kubernetes/pod";
import { minorOf, normalizeVersion, OLDEST_MINOR, SUGGESTED_PATCHES } from "../kubernetes/versions";
import { Component } from "../runtime/component";
import type { Gate } from "../runtime/gate";
import { addDeployment } from "../runtime/workload";
import { credentialProblems } from "../spec/cloud-credentials";
import { BACKUP_CREDENTIALS } from "../spec/etcd";
import { SpecError } from "../spec/problems";
import { didYouMean, show } from "../spec/wording";
import { HEALTH_PORT, isLegacyRelease, machineControllerArgs, METRICS_PORT, type NodeConfig } from "./arguments";
import { pathsToCloud } from "./cloud/context";
import { KUBECONFIG, KUBECONFIG_FOLDER, MACHINE_CONTROLLER, machinePath } from "./names";

export interface MachineControllerArgs extends Hosting, Omit<NodeConfig, "clusterDNS"> {
  /** Of machine-controller, such as `v1.14.4`. Default: the one for the Kubernetes `version`. */
  readonly release?: string;
  /** The content of a kubeconfig for the shoot's user `machine-controller`. */
  readonly kubeconfig: pulumi.Input<string>;
  /** The host in that kubeconfig, which is never reached through the proxy. Default `kube-apiserver`. */
  readonly apiHost?: string;
  /** A shoot's `cloud` block. */
  readonly cloud: CloudSettings;
  readonly credentials: Readonly<Record<string, pulumi.Input<string>>>;
  /** The shoot's service range, whose tenth address is the name server. */
  readonly services: Ranges;
  /** Point kubelets at the node-local cache instead. Default false. */
  readonly nodeLocalDNS?: boolean;
  /** Hold the controller back until the API answers and serves Machines. Default true. */
  readonly waitForAPI?: boolean;
  /** Default: 1, 2 with high availability, 0 asleep. */
  readonly replicas?: number;
}

/** What a process needs to act as machine-controller, in the shoot and in the cloud. */
export interface MachineAccess {
  readonly image: string;
  readonly kubeconfig: Content;
  readonly credentials: Content;
  readonly env: Container["env"];
  readonly network: readonly NetworkPath[];
}

/** The controller that turns Machines into a cloud's servers. Without `pullSecrets`, it pulls with the Secret `dockercfg`. */
export class MachineController extends Component {
  readonly ready: Gate;
  readonly access: MachineAccess;

  constructor(name: string, args: MachineControllerArgs, opts?: pulumi.ComponentResourceOptions) {
    const {
      release = machineControllerRelease(args.version),
      waitForAPI = true,
      nodeSettings,
      externalCloudProvider,
    } = args;
    const clusterDNS = args.nodeLocalDNS ? NODE_LOCAL_DNS_ADDRESS : clusterDNSAddress(args.services);
    const words = machineControllerArgs({ version: release, clusterDNS, nodeSettings, externalCloudProvider });
    judgeAccount(args);
    super("MachineController", name, args.namespace, opts);

    const legacy = isLegacyRelease(release);
    this.access = this.addAccess(args, release);
    this.ready = addDeployment(
      this,
      { ...args, pullSecrets: args.pullSecrets ?? ["dockercfg"] },
      {
        name: MACHINE_CONTROLLER,
        replicas: args.replicas,
        minAllowed: { cpu: "25m", memory: "32Mi" },
        pod: {
          selector: { app: MACHINE_CONTROLLER },
          labels: { cluster: name },
          annotations: {
            "prometheus.io/scrape": "true",
            "prometheus.io/path": "/metrics",
            "prometheus.io/port": String(metricsPort(legacy)),
          },
          priority: "gardener-system-300",
          network: [...this.access.network, "from-prometheus"],
          secrets: [this.access.credentials],
          initContainers: waitForAPI ? [waitForMachines(args, this.access.kubeconfig)] : [],
          containers: [controller(this.access, words, legacy)],
        },
      },
    ).ready;
  }

  private addAccess(args: MachineControllerArgs, release: string): MachineAccess {
    const legacy = isLegacyRelease(release);
    const variables = credentialVariables(args.cloud, args.credentials, legacy);
    // The kubeconfig's key keeps the checksum from giving a weak password away.
    const credentials = this.addSecret("machine-controller-credentials", variables, { salt: args.kubeconfig });
    return {
      image: resolveImage(
        "machineController",
        `${legacy ? "docker.io" : "quay.io"}/kubermatic/machine-controller:v${normalizeVersion(release)}`,
        args,
      ),
      kubeconfig: this.addSecret("machinecontroller-kubeconfig", { kubeconfig: args.kubeconfig }),
      credentials,
      network: pathsToCloud({ onPremises: cloudOf(args.cloud)?.onPremises ?? false }),
      env: [
        ...Object.keys(variables).map((key) => ({
          name: key,
          valueFrom: { secretKeyRef: { name: credentials.name, key } },
        })),
        ...proxyVariables(args.proxy, [args.apiHost ?? "kube-apiserver"]),
        { name: "KUBECONFIG", value: KUBECONFIG },
      ],
    };
  }
}

/** A shoot's whole block of credentials may be given; only the cloud's own reach the controller. */
function judgeAccount({ cloud, credentials }: MachineControllerArgs): void {
  const { provider } = cloud;
  const problems = Object.hasOwn(ACCOUNTS, provider)
    ? credentialProblems(provider, credentials, "credentials", [
        ...(cloudOf(cloud)?.storage.credentials ?? []),
        ...BACKUP_CREDENTIALS,
      ])
    : [
        {
          path: "cloud.provider",
          message: `${show(provider)} is not a known cloud; ${didYouMean(String(provider), Object.keys(ACCOUNTS))}`,
        },
      ];
  if (problems.length > 0) throw new SpecError(problems);
}

function metricsPort(legacy: boolean): number {
  return legacy ? HEALTH_PORT : METRICS_PORT;
}

function controller({ image, env, kubeconfig }: MachineAccess, args: string[], legacy: boolean): Container {
  // Today's `/readyz` is a bare ping, and its `/healthz` asks the shoot's API.
  const [live, ready] = legacy ? ["/ready", "/ready"] : ["/readyz", "/healthz"];
  const httpGet = { path: live, port: HEALTH_PORT, scheme: "HTTP" };
  return {
    name: MACHINE_CONTROLLER,
    image,
    command: ["/usr/local/bin/machine-controller"],
    args,
    env,
    ports: [{ name: "metrics", containerPort: metricsPort(legacy) }],
    livenessProbe: {
      httpGet,
      failureThreshold: 3,
      initialDelaySeconds: 15,
      periodSeconds: 10,
      successThreshold: 1,
      timeoutSeconds: 15,
    },
    readinessProbe: probes({ port: HEALTH_PORT, live, ready }).readinessProbe,
    resources: { requests: { cpu: "25m", memory: "32Mi" }, limits: { cpu: "2", memory: "512Mi" } },
    // For vSphere it builds the user data's ISO image in /tmp.
    mounts: { [KUBECONFIG_FOLDER]: { secret: kubeconfig }, "/tmp": { scratch: "tmp" } },
  };
}

/** Fails until Machines can be listed, and the kubelet tries again. The request is raw, so any kubectl suits any server. */
function waitForMachines(hosting: Hosting, kubeconfig: Content): Container {
  const version =
    minorOf(hosting.version) < OLDEST_MINOR ? (SUGGESTED_PATCHES[OLDEST_MINOR] as string) : hosting.version;
  return {
    name: "wait-for-machine-api",
    image: imageFor("kubectl", { ...hosting, version }),
    args: [
      `--kubeconfig=${KUBECONFIG}`,
      "--request-timeout=10s",
      "get",
      `--raw=${machinePath("machines")}?fieldSelector=metadata.name=none`,
    ],
    resources: { requests: { cpu: "10m", memory: "32Mi" } },
    mounts: { [KUBECONFIG_FOLDER]: { secret: kubeconfig } },
  };
}
