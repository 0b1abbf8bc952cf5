/** A worker as a machine: what a user would prepare by hand before running `kubeadm join`. */
import { gte, lt } from "semver";
import { stringify } from "yaml";
import type { Family } from "../../components/kubernetes/addresses";
import { machineRoot, type MachineSpec } from "../machine/machine";
import { after, containerd, kubeletSettings, nodeFiles } from "../machine/node";
import type { Command } from "../support/process";

/** The pod range that workers route between each other: a shoot's default. */
export const shootPods = "100.96.0.0/11";

export interface Join {
  /** HOST:PORT of the shoot's API server. */
  readonly server: string;
  readonly token: string;
  readonly caCertHash: string;
  readonly version: string;
  readonly timeoutSeconds: number;
  /** Those of the shoot, the primary first. The worker has no address of another. */
  readonly families: readonly Family[];
}

const kubeadmFlags = "/var/lib/kubelet/kubeadm-flags.env";

/** What kubeadm's systemd unit would do. The drop-in overrides only what cannot work inside namespaces. */
const kubelet: Command = after(
  `source ${kubeadmFlags} && [[ -e /var/lib/kubelet/config.yaml ]] && set -- "$@" $KUBELET_KUBEADM_ARGS`,
  [
    "kubelet",
    "--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf",
    "--kubeconfig=/etc/kubernetes/kubelet.conf",
    "--config=/var/lib/kubelet/config.yaml",
    `--config-dir=${machineRoot}/kubelet.d`,
  ],
);

/** The seed has no route to a shoot's pods, so they leave under the worker's address. */
const masquerade = `table inet sandbox {
  chain postrouting {
    type nat hook postrouting priority srcnat + 10;
    iifname "pods" oifname "eth0" ip daddr != ${shootPods} masquerade
    iifname "pods" oifname "eth0" meta nfproto ipv6 masquerade
  }
}
`;

const refusesCgroupV1 = (version: string): boolean => gte(version, "1.35.0");

export function workerSpec(
  name: string,
  addresses: readonly string[],
  join: Join,
  software: Pick<MachineSpec, "packages" | "programs">,
): MachineSpec {
  return {
    ...software,
    files: {
      ...nodeFiles(name, addresses[0] ?? ""),
      "kubelet.d/sandbox.conf": JSON.stringify({
        ...kubeletSettings,
        ...(refusesCgroupV1(join.version) && { failCgroupV1: false }),
      }),
      "masquerade.nft": masquerade,
      "join.yaml": stringify(joinConfiguration(join)),
    },
    setup: ["nft", "--file", "masquerade.nft"],
    services: { containerd, kubelet: [...kubelet, `--node-ip=${addresses.join()}`] },
  };
}

/** A file rather than flags, because only a file can shorten kubeadm's five-minute waits. */
export function joinConfiguration({ server, token, caCertHash, version, timeoutSeconds }: Join): object {
  const timeout = `${timeoutSeconds}s`;
  const kind = "JoinConfiguration";
  const bootstrapToken = { apiServerEndpoint: server, token, caCertHashes: [caCertHash] };
  if (lt(version, "1.31.0")) {
    // Until 1.31 kubeadm wants crictl, which it needs for nothing in a join.
    const nodeRegistration = { ignorePreflightErrors: ["FileExisting-crictl"] };
    return { apiVersion: "kubeadm.k8s.io/v1beta3", kind, discovery: { bootstrapToken, timeout }, nodeRegistration };
  }
  const timeouts = {
    discovery: timeout,
    tlsBootstrap: timeout,
    kubeletHealthCheck: timeout,
    kubernetesAPICall: timeout,
  };
  const nodeRegistration = refusesCgroupV1(version) ? { ignorePreflightErrors: ["SystemVerification"] } : undefined;
  return { apiVersion: "kubeadm.k8s.io/v1beta4", kind, discovery: { bootstrapToken }, timeouts, nodeRegistration };
}
