import type * as pulumi from "@pulumi/pulumi";
import { featureGatesValue, renderFlags, TLS_CIPHER_SUITES } from "../kubernetes/flags";
import { heapVariables, type Hosting } from "../kubernetes/hosting";
import { imageFor } from "../kubernetes/images";
import { SELECTORS, serviceNames } from "../kubernetes/names";
import { probes } from "../kubernetes/pod";
import type { Pki } from "../pki/pki";
import { Component } from "../runtime/component";
import type { Barrier } from "../runtime/barrier";
import { addDeployment } from "../runtime/workload";
import type { SchedulerSpec } from "../spec/control-plane";

const NAME = "kube-scheduler";
export const SCHEDULER_KEYS = "/var/lib/kube-scheduler";
const PORT = 10259;

export interface KubeSchedulerArgs extends Hosting {
  readonly config: SchedulerSpec;
  readonly pki: Pki;
  readonly internalURL: string;
}

export class KubeScheduler extends Component {
  readonly ready: Barrier;

  constructor(name: string, args: KubeSchedulerArgs, opts?: pulumi.ComponentResourceOptions) {
    super("KubeScheduler", name, args.namespace, opts);
    const { pki, config } = args;
    const server = pki.serving(NAME, serviceNames(NAME, args.namespace));
    const secret = this.addSecret(NAME, {
      kubeconfig: pki.kubeconfig(NAME, { user: `system:${NAME}`, server: args.internalURL }),
      "server.crt": server.certificate,
      "server.key": server.privateKey,
    });
    this.ready = addDeployment(this, args, {
      name: NAME,
      minAllowed: { cpu: "20m", memory: "50Mi" },
      pod: {
        selector: SELECTORS.scheduler,
        priority: "gardener-system-300",
        network: ["to-dns", "to-shoot-apiserver", "from-prometheus"],
        containers: [
          {
            name: NAME,
            image: imageFor("kubeScheduler", args),
            command: schedulerCommand(config),
            env: heapVariables(args, "scheduler"),
            ports: [{ name: "metrics", containerPort: PORT }],
            ...probes({ port: "metrics", scheme: "HTTPS", live: "/healthz" }),
            resources: { requests: { cpu: "20m", memory: "64Mi" } },
            mounts: { [SCHEDULER_KEYS]: { secret } },
          },
        ],
      },
    });
  }
}

export function schedulerCommand(config: SchedulerSpec): string[] {
  const flags = {
    kubeconfig: `${SCHEDULER_KEYS}/kubeconfig`,
    "authentication-kubeconfig": `${SCHEDULER_KEYS}/kubeconfig`,
    "authorization-kubeconfig": `${SCHEDULER_KEYS}/kubeconfig`,
    "leader-elect": true,
    "secure-port": PORT,
    "tls-cert-file": `${SCHEDULER_KEYS}/server.crt`,
    "tls-private-key-file": `${SCHEDULER_KEYS}/server.key`,
    "tls-cipher-suites": TLS_CIPHER_SUITES.join(","),
    profiling: false,
    "feature-gates": featureGatesValue(config.featureGates),
  };
  return ["/usr/local/bin/kube-scheduler", ...renderFlags(flags, config.extraArgs)];
}
