import type { V1ClusterRoleBinding } from "@kubernetes/client-node";
import { z } from "zod";
import { TLS_CIPHER_SUITES } from "../../components/kubernetes/flags";
import { apiServerFile, type Program, programsOf } from "../pods";
import { objectOf, type Resource } from "../resource";
import { defineRule } from "../rule";

/** Seedbed's own flags pass, so a violation comes from an override. */
const undo = ({ name, extraArgs }: Program, flag: string): string =>
  name === "etcd" ? `set --${flag} as Seedbed does` : `take ${flag} out of ${extraArgs}`;

function* missingFlags(program: Program, ...flags: string[]): Generator<string> {
  for (const flag of flags) if (!program.value(flag)) yield `${program.name} has no --${flag}; ${undo(program, flag)}`;
}

const authorizationFile = z.object({ authorizers: z.array(z.object({ type: z.string() })) }).optional();

const areSafe = (modes: readonly string[]) =>
  modes.includes("Node") && modes.includes("RBAC") && !modes.includes("AlwaysAllow");

export const apiServerAuthorization = defineRule({
  name: "apiserver-authorization",
  description: "The API server authorizes by Node and RBAC.",
  *check(resource) {
    for (const program of programsOf(resource, "kube-apiserver")) {
      const modes = program.list("authorization-mode");
      if (areSafe(modes) || (modes.length === 0 && program.value("authorization-config"))) continue;
      yield `--authorization-mode is "${modes.join(",")}", but must have Node and RBAC and not AlwaysAllow; ${undo(program, "authorization-mode")}`;
    }
    const types = authorizationFile
      .parse(apiServerFile(resource, "authorization.yaml"))
      ?.authorizers.map(({ type }) => type);
    if (types && !areSafe(types))
      yield `the authorizers are "${types.join(",")}"; list Node and RBAC in authorization.yaml, and not AlwaysAllow`;
  },
});

export const apiServerAdmission = defineRule({
  name: "apiserver-admission",
  description: "The API server runs NodeRestriction and the other admission plugins that security rests on.",
  settings: { requiredPlugins: z.array(z.string().min(1)).default([]) },
  *check(resource, { requiredPlugins }) {
    for (const program of programsOf(resource, "kube-apiserver")) {
      const [enabled, disabled] = [program.list("enable-admission-plugins"), program.list("disable-admission-plugins")];
      const needed = new Set(["NodeRestriction", ...requiredPlugins]);
      const off = [...needed, "NamespaceLifecycle", "ServiceAccount", "PodSecurity"].filter((plugin) =>
        disabled.includes(plugin),
      );
      for (const plugin of needed)
        if (!enabled.includes(plugin))
          yield `${plugin} is not enabled; add it to kubeAPIServer.admissionPlugins.enable`;
      for (const plugin of off) yield `${plugin} is disabled; take it out of kubeAPIServer.admissionPlugins.disable`;
      if (enabled.includes("AlwaysAdmit"))
        yield "AlwaysAdmit is enabled; take it out of kubeAPIServer.admissionPlugins.enable";
    }
  },
});

export const apiServerEncryption = defineRule({
  name: "apiserver-encryption",
  description: "The API server encrypts Secrets before it stores them.",
  *check(resource) {
    for (const program of programsOf(resource, "kube-apiserver"))
      yield* missingFlags(program, "encryption-provider-config");
  },
});

export const apiServerAuthentication = defineRule({
  name: "apiserver-authentication",
  description: "The API server checks certificates and revocable tokens, and has no static token file.",
  *check(resource) {
    for (const program of programsOf(resource, "kube-apiserver")) {
      yield* missingFlags(
        program,
        "client-ca-file",
        "service-account-key-file",
        "tls-cert-file",
        "tls-private-key-file",
      );
      if (program.value("token-auth-file")) yield `tokens in a file never expire; ${undo(program, "token-auth-file")}`;
      if (program.enabled("service-account-lookup") === false)
        yield `deleted tokens would stay valid; ${undo(program, "service-account-lookup")}`;
    }
  },
});

const authenticationFile = z.object({
  anonymous: z
    .object({ enabled: z.boolean().optional(), conditions: z.array(z.object({ path: z.string() })).optional() })
    .optional(),
});

/** Before Kubernetes 1.32 the file cannot limit anonymous access, and only RBAC does. */
function* anonymousPaths(resource: Resource, allowed: readonly string[]): Generator<string> {
  const { enabled, conditions = [] } =
    authenticationFile.parse(apiServerFile(resource, "authentication.yaml") ?? {}).anonymous ?? {};
  if (!enabled) return;
  if (conditions.length === 0) yield `anonymous requests may reach every path; limit them to ${allowed.join(", ")}`;
  for (const { path } of conditions)
    if (!allowed.includes(path))
      yield `anonymous requests may reach ${path}; close it, or list it under this rule's paths`;
}

function* anonymousGrants(resource: Resource): Generator<string> {
  const binding = objectOf<V1ClusterRoleBinding>(resource, "RoleBinding", "ClusterRoleBinding");
  const subject = binding?.subjects?.find(
    ({ name }) => name === "system:anonymous" || name === "system:unauthenticated",
  );
  // A joining node reads cluster-info there, and the namespace exists to be public.
  const isPublic = resource.kind === "RoleBinding" && binding?.metadata?.namespace === "kube-public";
  if (subject && !isPublic)
    yield `the binding gives rights to ${subject.name}, that is, to anyone; bind an authenticated user or group instead`;
}

export const anonymousAccess = defineRule({
  name: "anonymous-access",
  description: "Anonymous requests get only as far as probes and joining nodes need.",
  settings: {
    paths: z
      .array(z.string())
      .default(["/healthz", "/livez", "/readyz", "/api/v1/namespaces/kube-public/configmaps/cluster-info"]),
  },
  *check(resource, { paths }) {
    for (const program of programsOf(resource, "kube-apiserver")) {
      if (program.enabled("anonymous-auth") !== false) yield* missingFlags(program, "authentication-config");
    }
    // Requests for these paths skip authorization, and these two programs cannot refuse anonymous ones.
    for (const program of programsOf(resource, "kube-controller-manager", "kube-scheduler")) {
      const open = program.list("authorization-always-allow-paths").filter((path) => !paths.includes(path));
      if (open.length > 0)
        yield `${program.name} serves ${open.join(", ")} to anyone; ${undo(program, "authorization-always-allow-paths")}`;
    }
    yield* anonymousPaths(resource, paths);
    yield* anonymousGrants(resource);
  },
});

export const noProfiling = defineRule({
  name: "no-profiling",
  description: "The API server, controller manager and scheduler serve no profiles.",
  *check(resource) {
    for (const program of programsOf(resource, "kube-apiserver", "kube-controller-manager", "kube-scheduler")) {
      if (program.enabled("profiling") !== false)
        yield `${program.name} lacks --profiling=false; ${undo(program, "profiling")}`;
    }
  },
});

const SAFE_CIPHERS = [
  ...TLS_CIPHER_SUITES,
  ...["ECDSA", "RSA"].map((key) => `TLS_ECDHE_${key}_WITH_CHACHA20_POLY1305_SHA256`),
  ...["AES_128_GCM_SHA256", "AES_256_GCM_SHA384", "CHACHA20_POLY1305_SHA256"].map((cipher) => `TLS_${cipher}`),
];

export const safeCiphers = defineRule({
  name: "safe-ciphers",
  description: "The API server, controller manager and scheduler offer only TLS 1.2 or later, with safe ciphers.",
  settings: { ciphers: z.array(z.string().min(1)).default(SAFE_CIPHERS) },
  *check(resource, { ciphers }) {
    for (const program of programsOf(resource, "kube-apiserver", "kube-controller-manager", "kube-scheduler")) {
      const oldest = program.value("tls-min-version") ?? "";
      if (oldest === "VersionTLS13") continue;
      if (/^VersionTLS1[01]$/.test(oldest))
        yield `${program.name} accepts ${oldest}; ${undo(program, "tls-min-version")}`;
      yield* missingFlags(program, "tls-cipher-suites");
      const unsafe = program.list("tls-cipher-suites").filter((suite) => !ciphers.includes(suite));
      if (unsafe.length > 0)
        yield `${program.name} offers ${unsafe.join(", ")}; set tls-cipher-suites in ${program.extraArgs} to some of this rule's ciphers`;
    }
  },
});

export const controllerCredentials = defineRule({
  name: "controller-credentials",
  description: "Each controller acts under a service account of its own.",
  *check(resource) {
    for (const program of programsOf(resource, "kube-controller-manager")) {
      const flag = "use-service-account-credentials";
      if (!program.enabled(flag)) yield `all controllers share one identity; ${undo(program, flag)}`;
      yield* missingFlags(program, "service-account-private-key-file", "root-ca-file");
    }
  },
});

function* plainURLs(program: Program, ...flags: string[]): Generator<string> {
  for (const flag of flags) {
    const urls = program.list(flag);
    if (urls.length === 0 || urls.some((url) => !url.startsWith("https://")))
      yield `--${flag} must be https throughout; ${undo(program, flag)}`;
  }
}

export const etcdMutualTLS = defineRule({
  name: "etcd-mutual-tls",
  description: "etcd, its peers and the API server all prove who they are.",
  *check(resource) {
    for (const program of programsOf(resource, "kube-apiserver")) {
      yield* missingFlags(program, "etcd-cafile", "etcd-certfile", "etcd-keyfile");
      yield* plainURLs(program, "etcd-servers");
    }
    for (const program of programsOf(resource, "etcd")) {
      yield* plainURLs(program, "listen-client-urls", "listen-peer-urls");
      for (const side of ["", "peer-"]) {
        yield* missingFlags(program, `${side}cert-file`, `${side}key-file`, `${side}trusted-ca-file`);
        if (!program.enabled(`${side}client-cert-auth`))
          yield `etcd lets anyone connect; set --${side}client-cert-auth=true`;
        if (program.enabled(`${side}auto-tls`)) yield `etcd signs its own certificates; remove --${side}auto-tls`;
      }
    }
  },
});
