/** A shoot's config that behaves as a kubeadm cluster does. */
import { isIP } from "node:net";
import { basename } from "node:path";
import { hostOf, hostAndPort, nthAddress, overlaps, rangeOf } from "../../components/kubernetes/addresses";
import { etcdVersionOf } from "../../components/kubernetes/etcd";
import { imageFor } from "../../components/kubernetes/images";
import { serviceNames } from "../../components/kubernetes/names";
import { minorOf } from "../../components/kubernetes/versions";
import { ownIssuer } from "../../components/spec/control-plane";
import type { Program } from "../../components/spec/known";
import { extraArgsOf } from "../../components/spec/managed-flags";
import { clusterIn } from "../connection";
import { namesOf } from "./keys";
import { refusal, type Source, type StaticPod } from "./source";

/** What kubeadm sets and Seedbed has its own way for. Losing these changes nothing for a user. */
const PLUMBING =
  /^(advertise-address|allow-privileged|bind-address|secure-port|enable-bootstrap-token-auth|leader-elect|use-service-account-credentials|cluster-name|(authentication-|authorization-)?kubeconfig|client-ca-file|root-ca-file|service-account-private-key-file|cluster-signing-.*-file|tls-private-key-file|kubelet-client-.*|kubelet-preferred-address-types|proxy-client-.*|requestheader-.*|encryption-provider-config-automatic-reload|service-cluster-ip-range)$/;

const OIDC = {
  issuerURL: "issuer-url",
  clientID: "client-id",
  usernameClaim: "username-claim",
  usernamePrefix: "username-prefix",
  groupsClaim: "groups-claim",
  groupsPrefix: "groups-prefix",
};

type Block = Record<string, unknown>;

export class Translation {
  /** The settings that have no equivalent, and what happens instead. */
  readonly notes = [
    "the ConfigMaps kubelet-config and kubeadm-config become Seedbed's. Running kubelets keep their settings, and " +
      "`seedbed rehearse` names those that the shoot's `kubelet` needs for nodes that join or are upgraded later",
  ];
  readonly version: string;
  /** What nodes dial, and the old API server's own address. */
  readonly servers: [endpoint: string, own: string];

  constructor(private readonly source: Source) {
    const { api, folder } = source;
    const version = /:v?(\d+\.\d+\.\d+)/.exec(api.image.replace(/^.*\//, ""))?.[1];
    if (!version)
      throw refusal(
        `the API server's image ${api.image} does not tell its version; give it a tag in the copied manifest`,
      );
    this.version = version;
    const own = `https://${hostAndPort(api.peek("advertise-address") ?? "", Number(api.peek("secure-port") ?? 6443))}`;
    folder.yaml("admin.conf");
    this.servers = [clusterIn(folder.read("admin.conf")).server || own, own];
  }

  block(encrypted: readonly string[]): Block {
    const { api, manager, scheduler } = this.source;
    const { hostname, port } = new URL(this.servers[0]);
    const host = hostOf({ hostname });
    const networks = this.networks();
    const names = namesOf(this.source);
    const clusterDomain =
      names.map((name) => /^kubernetes\.default\.svc\.(.+)/.exec(name)?.[1]).find(Boolean) ?? "cluster.local";
    const usual = [
      host,
      ...serviceNames("kubernetes", "default", clusterDomain),
      ...networks.services.map((range) => nthAddress(range, 1)),
    ];
    const emulatedVersion = [manager, scheduler, api]
      .map((pod) => pod.take("emulated-version"))
      .at(-1)
      ?.replace("kube=", "");
    const admission = this.admission();
    const wildcards = encrypted.filter((resource) => resource.includes("*"));
    if (wildcards.length > 0)
      this.notes.push(
        `the encryption config has ${wildcards.join(", ")}; list each resource in kubeAPIServer.encryptedResources`,
      );
    const issuers = api.takeAll("service-account-issuer");
    // Without the flag, the tokens that pods hold have the issuers as their audiences.
    if (!api.peek("api-audiences") && issuers.join() !== ownIssuer(clusterDomain)) api.assume("api-audiences", issuers);
    const kubeAPIServer = {
      extraSANs: names.filter((name) => !usual.includes(name)),
      // A kubeadm kubelet signs its serving certificate itself.
      verifyKubelets: api.take("kubelet-certificate-authority") !== undefined,
      serviceAccountIssuers: issuers.join() === ownIssuer(clusterDomain) ? undefined : issuers,
      encryptedResources: encrypted.filter((resource) => resource !== "secrets" && !wildcards.includes(resource)),
      admissionPlugins: {
        enable: api.takeList("enable-admission-plugins").filter((plugin) => plugin !== "NodeRestriction"),
        disable: api.takeList("disable-admission-plugins"),
      },
      ...this.logins(),
      ...this.audit(),
      ...this.flagsOf(api),
    };
    return {
      version: this.version,
      emulatedVersion,
      clusterDomain,
      endpoint: { host, port: Number(port || 443) },
      networks,
      ...admission,
      kubeAPIServer,
      kubeControllerManager: this.controllerManager(networks.pods),
      kubeScheduler: this.flagsOf(scheduler),
      images: this.images(),
      // The cluster has its own.
      kubeProxy: { enabled: false },
      addons: {
        networkPlugin: "none",
        ...Object.fromEntries(
          ["coreDNS", "metricsServer", "nodeExporter", "blackboxExporter"].map((addon) => [addon, { enabled: false }]),
        ),
      },
    };
  }

  private networks(): { pods: string[]; services: string[] } {
    const { api, manager } = this.source;
    const [services, pods] = [api.takeList("service-cluster-ip-range"), manager.takeList("cluster-cidr")];
    if (services.length === 0)
      throw refusal("kube-apiserver has no --service-cluster-ip-range; add the cluster's to the copied manifest");
    if (pods.length > 0) return { pods, services };
    this.notes.push("the cluster names no pod range, so networks.pods is a placeholder, and nodes get no part of it");
    const free = (range: string) =>
      isIP(range.split("/")[0] ?? "") === 6 ? ["fd00:5eed::/48"] : ["100.96.0.0/11", "198.18.0.0/15"];
    return {
      services,
      pods: services.flatMap((range) => free(range).find((one) => !overlaps(rangeOf(one), rangeOf(range))) ?? []),
    };
  }

  /** Seedbed's defaults differ from Kubernetes' here. */
  private controllerManager(pods: readonly string[]): Block {
    const { api, manager } = this.source;
    const number = (flag: string) => Number(manager.take(flag)) || undefined;
    const [plain, ipv4, ipv6] = ["", "-ipv4", "-ipv6"].map((suffix) => number(`node-cidr-mask-size${suffix}`));
    const allocates = manager.take("allocate-node-cidrs") === "true";
    if (manager.peek("controllers") === "*,bootstrapsigner,tokencleaner") manager.take("controllers");
    const own = {
      nodeCIDRMaskSize: plain ?? ipv4 ?? (pods.length === 1 ? ipv6 : undefined),
      nodeCIDRMaskSizeIPv6: pods.length > 1 ? ipv6 : undefined,
      podEvictionTimeout: `${api.peek("default-unreachable-toleration-seconds") ?? 300}s`,
      nodeMonitorGracePeriod: manager.take("node-monitor-grace-period") ?? (minorOf(this.version) < 32 ? "40s" : "50s"),
      horizontalPodAutoscaler: { syncPeriod: manager.take("horizontal-pod-autoscaler-sync-period") ?? "15s" },
    };
    const { extraArgs, ...rest } = this.flagsOf(manager);
    return { ...own, ...rest, extraArgs: { ...extraArgs, ...(!allocates && { "allocate-node-cidrs": false }) } };
  }

  /** kubeadm enforces no level of Pod Security, and Seedbed's default would refuse privileged pods at their next start. */
  private admission(): Block {
    const { api, folder } = this.source;
    interface Plugin {
      name: string;
      path?: string;
      configuration?: { defaults?: Record<string, string>; exemptions?: Record<string, string[]> };
    }
    const file = api.takeFile("admission-control-config-file");
    const { plugins = [] } = (file && folder.yaml<{ plugins?: Plugin[] } | null>(file)) || {};
    for (const { name } of plugins.filter((plugin) => plugin.name !== "PodSecurity"))
      this.notes.push(`the settings of admission plugin ${name} have no equivalent`);
    const { path, configuration } = plugins.find(({ name }) => name === "PodSecurity") ?? {};
    const found = path
      ? folder.yaml<Plugin["configuration"]>(
          path.startsWith("/") ? api.fileAt(path, "the admission config") : `${file}/../${path}`,
        )
      : configuration;
    const { defaults: { enforce = "privileged", warn, audit } = {}, exemptions: { namespaces = [], ...others } = {} } =
      found ?? {};
    if (Object.values(others).flat().length > 0)
      this.notes.push("Pod Security's exemptions for users and runtime classes have no equivalent");
    return { podSecurity: { enforce, warn, audit, exemptNamespaces: namespaces } };
  }

  private logins(): Block {
    const { api, folder } = this.source;
    const [file, caFile] = [api.takeFile("authentication-config"), api.takeFile("oidc-ca-file")];
    const { jwt } = (file && folder.yaml<{ jwt?: object[] } | null>(file)) || {};
    if (api.take("anonymous-auth") !== "false")
      this.notes.push("anonymous requests reach only the health checks and cluster-info, and no longer /version");
    if (api.peek("authorization-mode") === "Node,RBAC") api.take("authorization-mode");
    const flags = Object.fromEntries(Object.entries(OIDC).map(([key, flag]) => [key, api.take(`oidc-${flag}`)]));
    const requiredClaims = Object.fromEntries(
      api.takeList("oidc-required-claim").map((claim) => claim.split(/=(.*)/s, 2)),
    ) as Block;
    // These prefixes are Kubernetes' defaults, which the cluster's bindings rely on.
    const usernamePrefix = flags.usernamePrefix ?? (flags.usernameClaim === "email" ? "-" : `${flags.issuerURL}#`);
    const oidc = {
      ...flags,
      usernamePrefix,
      groupsPrefix: flags.groupsPrefix ?? "-",
      requiredClaims,
      caBundle: caFile && folder.read(caFile),
    };
    return { authentication: { jwt }, oidc: flags.issuerURL ? oidc : undefined };
  }

  private audit(): Block {
    const { api, folder } = this.source;
    const file = api.takeFile("audit-policy-file");
    const { apiVersion, kind, metadata, ...auditPolicy } = (file && folder.yaml<Block | null>(file)) || {};
    const path = api.take("audit-log-path");
    for (const flag of ["maxage", "maxbackup", "maxsize", "compress"]) api.take(`audit-log-${flag}`);
    if (path && path !== "-")
      this.notes.push(
        `the audit log goes to the pod's output, and not to ${path}; set kubeAPIServer.auditWebhook to keep it`,
      );
    return { auditPolicy };
  }

  /** All that is left of its flags, as far as a shoot can take it. */
  private flagsOf(pod: StaticPod): { featureGates: Block; extraArgs: Block } {
    const gates = pod.takeList("feature-gates").map((gate) => gate.split("=") as [string, string]);
    const extraArgs: Block = {};
    for (const [flag, values] of pod.rest().filter(([name]) => !PLUMBING.test(name))) {
      const value = values.length === 1 ? values[0] : values;
      // Its value is not shown, and no file is copied: either may hold a credential.
      if (/(-file|config)$/.test(flag) || values.some((one) => one.startsWith("/") && basename(one).includes("."))) {
        if (/^(authorization|authentication|token-auth)/.test(flag))
          this.notes.push(`WHO MAY DO WHAT CHANGES: --${flag} of ${pod.name} is left out; see docs/api-server.md`);
        else
          this.notes.push(
            `--${flag} of ${pod.name} names a file, and is left out; see kubeAPIServer.files and auditWebhook`,
          );
      } else if (flag !== "authorization-mode" && extraArgsOf(pod.name as Program).safeParse({ [flag]: value }).success)
        extraArgs[flag] = value;
      else this.notes.push(`--${flag} of ${pod.name} has no equivalent, and is left out`);
    }
    return {
      featureGates: Object.fromEntries(gates.map(([name, value]) => [name.trim(), value === "true"])),
      extraArgs,
    };
  }

  /** An older etcd cannot read a newer one's snapshot. */
  private images(): Block {
    const image = this.source.etcd?.image ?? "";
    const [theirs, own] = [image, imageFor("etcd", { version: this.version })].map(etcdVersionOf);
    return theirs && own && minorOf(theirs) > minorOf(own) ? { etcd: image } : {};
  }
}

/** Without what is empty. */
export function pruned(value: unknown): unknown {
  if (!value || typeof value !== "object" || Array.isArray(value))
    return Array.isArray(value) && value.length === 0 ? undefined : value;
  const entries = Object.entries(value)
    .map(([key, inner]) => [key, pruned(inner)] as const)
    .filter(([, inner]) => inner !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
