import { hostAndPort } from "../../components/kubernetes/addresses";
import { etcdVersionOf } from "../../components/kubernetes/etcd";
import { imageFor } from "../../components/kubernetes/images";
import { type Exported, leftBehind } from "./files";

const block = (...lines: string[]) => ["```sh", ...lines, "```"].join("\n");
const phase = (name: string) => `kubeadm init phase ${name} --config /etc/kubernetes/kubeadm.yaml`;

const REPLAY = [
  "cd /etc/kubernetes/pki/etcd",
  "ETCD='curl -fsS -o /dev/null --retry 60 --retry-delay 1 --retry-connrefused --cacert ca.crt --cert peer.crt --key peer.key'",
  'while read -r line; do echo "$line" | $ETCD --data @- https://127.0.0.1:2379/v3/kv/txn; done <"$EXPORT/log.jsonl"',
];

/** The README of an export. `hasLog` says that writes from after the snapshot are beside it. */
export function stepsOf(name: string, { spec, endpoint }: Exported, state: string, hasLog: boolean): string {
  const etcd = etcdVersionOf(imageFor("etcd", spec));
  const missing = leftBehind(spec).map((text) => `- ${text}`);
  return `# Run ${name} with kubeadm

${state} This folder holds the cluster's keys and Secrets, so delete it when you are done.

You need a node of the shoot, with kubeadm of Kubernetes ${spec.version}, curl, and etcdutl from etcd ${etcd}. Its kubelet and its pods keep running.
Copy this folder to it, and run the commands there as root, in one bash, in the folder.

1. Set aside what an earlier control plane has left, put the files in place, and have kubeadm make the certificates and kubeconfigs.

${block(
  "EXPORT=$PWD",
  "NODE=$(hostname | tr A-Z a-z)",
  "EARLIER=$(mktemp -d /var/lib/earlier-control-plane.XXXX)",
  "for old in /var/lib/etcd /etc/kubernetes/{pki,{admin,super-admin,controller-manager,scheduler}.conf}; do",
  '  [ ! -e "$old" ] || mv "$old" "$EARLIER"',
  "done",
  "cp -r pki apiserver kubeadm.yaml /etc/kubernetes",
  phase("certs all"),
  ...["admin", "super-admin", "controller-manager", "scheduler"].map((user) => phase(`kubeconfig ${user}`)),
)}

2. Restore the data, and start etcd. The revision jumps, so that every client lists afresh.

${block(
  `PEER=$(${phase("etcd local")} --dry-run >/dev/null && sed -n 's/.*--initial-advertise-peer-urls=//p' "$(ls -td /etc/kubernetes/tmp/kubeadm-init-dryrun*/ | head -1)etcd.yaml")`,
  'etcdutl snapshot restore snapshot.db --data-dir /var/lib/etcd --name "$NODE" --initial-cluster "$NODE=$PEER" \\',
  '  --initial-advertise-peer-urls "$PEER" --bump-revision 1000000000 --mark-compacted',
  phase("etcd local"),
  ...(hasLog ? REPLAY : []),
)}

3. Start the control plane.

${block(phase("control-plane all"))}

4. Lead ${hostAndPort(endpoint.host, endpoint.port)}, which the nodes dial, to port 6443 of this node. If that address cannot move, first set
   \`controlPlaneEndpoint\` in kubeadm.yaml to a new one, and then put that into each node's /etc/kubernetes/kubelet.conf and into kube-proxy's DaemonSet.

5. Add kubeadm's own settings and permissions, and remove the tunnel.

${block(
  "export KUBECONFIG=/etc/kubernetes/super-admin.conf",
  phase("upload-config kubeadm"),
  phase("bootstrap-token --skip-token-print"),
  "kubectl --namespace kube-system delete --ignore-not-found --wait=false deployment/konnectivity-agent daemonset/konnectivity-node-agent",
)}

6. Take the shoot out of the stack file and run \`pulumi up\`, or destroy the stack. That removes the old control plane from the seed, and leaves
   the objects inside alone.${spec.cloud.provider === "none" ? "" : " First deploy `hibernated: true` with `teardown.abandon: true`, which keeps the machines."}

**The way back**, which loses only what was written since: move this node's /etc/kubernetes/manifests away, lead the address to the seed again, and run \`seedbed export ${name} --undo\`.
${missing.length > 0 ? `\nThe export leaves these behind:\n\n${missing.join("\n")}\n` : ""}`;
}
