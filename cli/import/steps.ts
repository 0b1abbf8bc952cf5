/** The cut-over, as `seedbed import` prints it. */
import { isIP } from "node:net";
import { hostAndPort } from "../../components/kubernetes/addresses";
import type { ShootSpec } from "../../components/spec/shoot";

export interface CutOver {
  readonly shoot: string;
  readonly namespace: string;
  readonly spec: ShootSpec;
  /** The old API server's own URL, and the one that the kubelet beside it dials. */
  readonly ownServer: string;
  readonly kubeletServer?: string;
}

const MANIFESTS = "kube-apiserver.yaml kube-controller-manager.yaml kube-scheduler.yaml";

const STOP = `cd /etc/kubernetes/manifests && mv ${MANIFESTS} ..`;
const WAY_BACK = `cd /etc/kubernetes && mv ${MANIFESTS} manifests`;

const SNAPSHOT =
  "etcdctl --cacert /etc/kubernetes/pki/etcd/ca.crt --cert /etc/kubernetes/pki/apiserver-etcd-client.crt " +
  "--key /etc/kubernetes/pki/apiserver-etcd-client.key --endpoints https://127.0.0.1:2379 snapshot save snapshot.db";

export function stepsOf({ shoot, namespace, spec, ownServer, kubeletServer }: CutOver): string[] {
  const { host = "", port, tunnelPort } = spec.endpoint;
  const endpoint = `https://${hostAndPort(host, port)}`;
  const move =
    endpoint === ownServer
      ? "The nodes dial the old node's own address, so start a TCP relay there"
      : isIP(host)
        ? `Have the load balancer at ${host} lead to it`
        : `Point ${host} at it, whose TTL you have lowered beforehand`;
  return [
    `While the cluster still serves, take a snapshot on a control plane node, copy it to ${spec.etcd.import?.snapshot}, and try it:\n${SNAPSHOT}\nnpx seedbed rehearse ${shoot}`,
    ...(kubeletServer && kubeletServer !== endpoint
      ? [
          `On each control plane node that is to stay as a worker, set the server in /etc/kubernetes/kubelet.conf to ${endpoint}, and restart the kubelet.`,
        ]
      : []),
    `The API goes down here. On EVERY control plane node, stop all but etcd, and wait until \`crictl ps\` no longer lists them:\n${STOP}`,
    `Take the snapshot again, and copy it to ${spec.etcd.import?.snapshot}. Leave the old etcd running, so that the run can check that nothing is missing.`,
    "Start the shoot:\npulumi up",
    `While that runs, read the shoot's address from the seed. ${move}, for the ports ${port} and ${tunnelPort}.\nkubectl --namespace ${namespace} get service kube-apiserver`,
    `When it has finished, turn on the shoot's deletion protection with one more run, and try it:\npulumi up\nnpx seedbed test ${shoot}`,
    "Stop the old etcd by moving etcd.yaml away too. Delete what holds keys and Secrets: the snapshot, the copy of /etc/kubernetes, and on a node that stays, /var/lib/etcd and the keys in /etc/kubernetes.",
  ];
}

export const wayBackOf = ({ spec }: CutOver): string =>
  `The way back, which loses only what was written after the move: lead ${spec.endpoint.host} to the old nodes again, and run this on each. ` +
  `Then destroy the stack's shoot, and import again.\n${WAY_BACK}`;
