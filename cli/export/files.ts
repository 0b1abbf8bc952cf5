/** What kubeadm needs to run a shoot's control plane, by file name. */
import { posix } from "node:path";
import type { EncryptionKey } from "../../agent/keys";
import { configFiles, encryptionFile } from "../../components/control-plane/api-server/files";
import {
  apiServerFlags,
  AUTHENTICATION_FILE,
  CONFIG,
  extraFlags,
  OLDER_AUTHENTICATION,
} from "../../components/control-plane/api-server/flags";
import { apiServerSettingsOf } from "../../components/control-plane/api-server/settings";
import { hostAndPort } from "../../components/kubernetes/addresses";
import { featureGatesValue, type Flags } from "../../components/kubernetes/flags";
import { imageFor, type Mirrors } from "../../components/kubernetes/images";
import { yaml } from "../../components/kubernetes/yaml";
import type { KeyPair } from "../../components/pki/certificates";
import type { Recorded } from "../../components/records/format";
import { encryptedBesideSecrets } from "../../components/spec/control-plane";
import { EXTRA_FILES } from "../../components/spec/managed-flags";
import { nodeMasks } from "../../components/spec/networks";
import type { ShootSpec } from "../../components/spec/shoot";

/** On the node, and in the API server's pod. */
const FILES = "/etc/kubernetes/apiserver";
/** The API server's flags that say how the shoot behaves. kubeadm sets the others for itself. */
const CARRIED =
  /^(admission-control-config-file|(en|dis)able-admission-plugins|audit-(policy-file|log-path)|feature-gates|default-.*-toleration-seconds|tls-(min|cipher).*|profiling)$/;

export interface Exported {
  /** As it runs. */
  readonly spec: ShootSpec;
  readonly mirrors: Mirrors;
  readonly keys: Recorded["keys"];
  /** The active one first. */
  readonly encryptionKeys: readonly EncryptionKey[];
  /** What the nodes dial. */
  readonly endpoint: { readonly host: string; readonly port: number };
}

const argumentsOf = (flags: Flags) =>
  Object.entries(flags).flatMap(([name, values = []]) =>
    [values].flat().map((value) => ({ name, value: String(value) })),
  );

/** Outside a rotation, which `seedbed export` refuses, a shoot has one generation of each. */
function rootOf<T>({ keys, spec }: Exported, name: string, key: keyof ShootSpec["rotation"]): T {
  return keys[`${name}/${spec.rotation[key].generation}`] as T;
}

function pki(shoot: Exported): Record<string, string> {
  const authorities = rootOf<Record<"cluster" | "client" | "front-proxy", KeyPair>>(
    shoot,
    "authorities",
    "authorities",
  );
  const { cluster, client, "front-proxy": proxy } = authorities;
  const signing = rootOf<{ publicKey: string; privateKey: string }>(shoot, "service-account-key", "serviceAccountKey");
  return {
    "pki/ca.crt": cluster.certificate,
    "pki/ca.key": cluster.privateKey,
    // kubeadm signs with one CA. The certificates that nodes and users have now are from the other.
    "pki/client-ca.crt": [...new Set([cluster.certificate, client.certificate])].join(""),
    "pki/front-proxy-ca.crt": proxy.certificate,
    "pki/front-proxy-ca.key": proxy.privateKey,
    "pki/sa.key": signing.privateKey,
    "pki/sa.pub": signing.publicKey,
  };
}

/** What the export leaves behind, since it rests on the seed or on a credential. */
export function leftBehind({
  kubeAPIServer: { auditWebhook, authorization, files },
  cloud,
  etcd,
}: ShootSpec): string[] {
  return [
    auditWebhook && "kubeAPIServer.auditWebhook: the audit log goes to the pod's output instead",
    authorization?.webhooks.length && "kubeAPIServer.authorization: only RBAC decides",
    files && "kubeAPIServer.files, and the flags that name them",
    etcd.backup && "etcd.backup: nothing backs up the new etcd",
    cloud.provider !== "none" && "the cloud's controllers: no machine, disk or load balancer is made any more",
  ].filter((text) => typeof text === "string");
}

export function filesOf(shoot: Exported): Record<string, string> {
  const { spec, mirrors, endpoint, encryptionKeys } = shoot;
  const config = { ...spec.kubeAPIServer, authorization: undefined, auditWebhook: undefined };
  const settings = { ...apiServerSettingsOf({ ...spec, kubeAPIServer: config }), etcdURL: "", guardCredential: false };
  const { "egress.yaml": _, [OLDER_AUTHENTICATION.file]: _older, ...settingsFiles } = configFiles(settings);
  const carried = Object.entries(apiServerFlags(settings)).filter(([name]) => CARRIED.test(name));
  const own = Object.entries(extraFlags(settings)).filter(
    ([, value]) => !(config.files && String(value).startsWith(EXTRA_FILES)),
  );
  const apiFlags = {
    ...Object.fromEntries([...carried, ...own]),
    "authentication-config": `${FILES}/${AUTHENTICATION_FILE}`,
    "client-ca-file": "/etc/kubernetes/pki/client-ca.crt",
    "encryption-provider-config": `${FILES}/encryption.yaml`,
  };
  const gated = ({ featureGates, extraArgs }: ShootSpec["kubeScheduler"], more: Flags = {}) => ({
    extraArgs: argumentsOf({ "feature-gates": featureGatesValue(featureGates), ...more, ...extraArgs }),
  });
  const masks = nodeMasks(spec);
  const maskFlags = masks.map(
    ({ range, mask }) =>
      [`node-cidr-mask-size${masks.length > 1 ? `-${range.family.toLowerCase()}` : ""}`, mask] as const,
  );
  const [apiImage, etcdImage] = [
    imageFor("kubeAPIServer", { ...spec, ...mirrors }),
    imageFor("etcd", { ...spec, ...mirrors }),
  ];
  const tagOf = (image: string) => /:([^:/@]+)(@.*)?$/.exec(image)?.[1];
  const cluster = {
    apiVersion: "kubeadm.k8s.io/v1beta4",
    kind: "ClusterConfiguration",
    kubernetesVersion: tagOf(apiImage),
    imageRepository: posix.dirname(apiImage),
    controlPlaneEndpoint: hostAndPort(endpoint.host, endpoint.port),
    networking: {
      dnsDomain: spec.clusterDomain,
      podSubnet: spec.networks.pods.join(),
      serviceSubnet: spec.networks.services.join(),
    },
    etcd: { local: { imageRepository: posix.dirname(etcdImage), imageTag: tagOf(etcdImage) } },
    apiServer: {
      certSANs: [...spec.kubeAPIServer.extraSANs, ...spec.endpoint.aliases],
      extraArgs: argumentsOf(apiFlags).map(({ name, value }) => ({ name, value: value.replace(CONFIG, FILES) })),
      extraVolumes: [{ name: "settings", hostPath: FILES, mountPath: FILES, readOnly: true }],
    },
    controllerManager: gated(spec.kubeControllerManager, Object.fromEntries(maskFlags)),
    scheduler: gated(spec.kubeScheduler),
  };
  return {
    ...pki(shoot),
    ...Object.fromEntries(Object.entries(settingsFiles).map(([name, text]) => [`apiserver/${name}`, text])),
    "apiserver/encryption.yaml": encryptionFile(encryptionKeys, encryptedBesideSecrets(config)),
    "kubeadm.yaml": yaml(cluster),
  };
}
