/** The shoot's own API server in front of a copy's etcd. So only it decodes and decrypts objects. */
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { V1CustomResourceDefinition } from "@kubernetes/client-node";
import { DEFINITIONS, discoverAll, resourceOf, type Served, storedFirst } from "../../components/runtime/discovery";
import type { Etcd } from "../etcd";
import type { EncryptionKey } from "../keys";
import { freePorts } from "../private-etcd";
import type { Order, Program } from "./order";
import { flagNameOf, onLoopback, whileRunning, withFlags } from "./process";

const WEBHOOK_PLUGINS = ["MutatingAdmissionWebhook", "ValidatingAdmissionWebhook"];
const DISCOVERY_SECONDS = 20;

/** Webhooks, aggregated APIs and kubelets are dialled through a socket that does not exist. */
const NO_EGRESS = JSON.stringify({
  apiVersion: "apiserver.k8s.io/v1beta1",
  kind: "EgressSelectorConfiguration",
  egressSelections: ["cluster", "controlplane"].map((name) => ({
    name,
    connection: { proxyProtocol: "HTTPConnect", transport: { uds: { udsName: "/dev/null/none" } } },
  })),
});

export interface ApiServer {
  readonly port: number;
  /** An administrator's, which never leaves the pod. */
  readonly token: string;
  readonly rest: ReturnType<typeof onLoopback>;
}

export interface Setup extends Pick<Order<unknown>, "apiServer" | "pair"> {
  /** The content of its EncryptionConfiguration. */
  readonly encryption: string;
}

/** With this, it reads whatever is in clear or under one of the keys. */
export function encryptionWith(keys: readonly EncryptionKey[]): string {
  return JSON.stringify({
    apiVersion: "apiserver.config.k8s.io/v1",
    kind: "EncryptionConfiguration",
    resources: [{ resources: ["*.*"], providers: [{ identity: {} }, { secretbox: { keys } }] }],
  });
}

export async function withApiServer<T>(etcd: Etcd, setup: Setup, work: (api: ApiServer) => Promise<T>): Promise<T> {
  const [[port = 0], token] = [await freePorts(1), randomBytes(32).toString("hex")];
  const api = { port, token, rest: onLoopback(port, token) };
  return whileRunning(
    isolated(setup, etcd, api),
    () => api.rest.text("/readyz"),
    () => work(api),
  );
}

function isolated({ apiServer, pair, encryption }: Setup, etcd: Etcd, { port, token }: ApiServer): Program {
  const listIn = (flag: string) =>
    apiServer.args.filter((one) => flagNameOf(one) === flag).flatMap((one) => one.replace(/^[^=]*=/, "").split(","));
  const enabled = listIn("enable-admission-plugins").filter((plugin) => !WEBHOOK_PLUGINS.includes(plugin));
  const flags = {
    "etcd-servers": etcd.url,
    "etcd-servers-overrides": undefined,
    "etcd-cafile": undefined,
    "etcd-certfile": undefined,
    "etcd-keyfile": undefined,
    "etcd-compaction-interval": 0,
    // The data changes under it, and is read once.
    "watch-cache": false,
    "encryption-provider-config": "/copy/encryption",
    "bind-address": "127.0.0.1",
    "advertise-address": "127.0.0.1",
    "secure-port": port,
    "tls-cert-file": "/copy/certificate",
    "tls-private-key-file": "/copy/key",
    "token-auth-file": "/copy/tokens",
    "service-account-key-file": "/copy/key",
    "service-account-signing-key-file": "/copy/key",
    "endpoint-reconciler-type": "none",
    "egress-selector-config-file": "/copy/egress",
    "enable-admission-plugins": enabled.join(",") || undefined,
    "disable-admission-plugins": [...listIn("disable-admission-plugins"), ...WEBHOOK_PLUGINS].join(","),
  };
  return withFlags(apiServer, flags, {
    "/copy/encryption": encryption,
    "/copy/certificate": pair.certificate,
    "/copy/key": pair.privateKey,
    "/copy/tokens": `${token},seedbed:copy,copy,system:masters\n`,
    "/copy/egress": NO_EGRESS,
  });
}

export interface Kinds {
  readonly all: readonly Served[];
  /** The custom kinds that only a webhook can convert, as `resourceOf` names them. */
  readonly needWebhook: ReadonlySet<string>;
}

/** Waits until discovery has the kinds of all CRDs. */
export async function kindsOf({ rest }: ApiServer): Promise<Kinds> {
  const definitions = (await rest.list<V1CustomResourceDefinition>(DEFINITIONS)).filter(
    ({ metadata, spec, status }) =>
      !metadata?.deletionTimestamp &&
      spec.versions.some(({ served }) => served) &&
      !status?.conditions?.some(({ type, status: value }) => type === "NamesAccepted" && value === "False"),
  );
  const converted = definitions.filter(({ spec }) => spec.conversion?.strategy === "Webhook");
  for (const began = Date.now(); ; await sleep(100)) {
    const all = await discoverAll(rest);
    const known = new Set<string | undefined>(all.map(resourceOf));
    if (definitions.some(({ metadata }) => !known.has(metadata?.name)) && Date.now() - began < DISCOVERY_SECONDS * 1000)
      continue;
    return {
      all: storedFirst(all, definitions),
      needWebhook: new Set(converted.map(({ metadata }) => metadata?.name ?? "")),
    };
  }
}
