import { secondsOf } from "../kubernetes/units";
import { minorInTag, minorOf } from "../kubernetes/versions";
import { serversOf } from "./control-plane";
import { valueFault } from "./flag-values";
import { admissionPluginProblems, featureGateProblems, unknownFlagProblems } from "./known";
import { EXTRA_FILES } from "./managed-flags";
import { danglingReferences, NO_SUCH_CREDENTIAL } from "./references";
import type { ShootRule } from "./rule";
import { didYouMean } from "./wording";

const PROGRAMS = {
  kubeAPIServer: "kube-apiserver",
  kubeControllerManager: "kube-controller-manager",
  kubeScheduler: "kube-scheduler",
} as const;
const BLOCKS = Object.keys(PROGRAMS) as (keyof typeof PROGRAMS)[];

const gatesExist: ShootRule = (shoot, { path }) =>
  [...BLOCKS, "kubeProxy" as const].flatMap((block) =>
    featureGateProblems(`${path}.${block}.featureGates`, shoot[block].featureGates, shoot.version),
  );

/** Until they are locked in 1.34, these gates can switch off what Seedbed's authentication file needs. */
const AUTHENTICATION_GATES = ["StructuredAuthenticationConfiguration", "AnonymousAuthConfigurableEndpoints"];

const gatesKeepLogins: ShootRule = function* ({ kubeAPIServer: { featureGates: gates }, version }, { error }) {
  const needed = minorOf(version) >= 34 ? [] : AUTHENTICATION_GATES.slice(0, minorOf(version) < 32 ? 1 : 2);
  for (const gate of needed.filter((name) => (gates[name] ?? gates.AllBeta) === false)) {
    const message = `false makes the API server reject Seedbed's authentication file; set ${gate}: true`;
    yield error(`kubeAPIServer.featureGates.${gate in gates ? gate : "AllBeta"}`, message);
  }
};

/** Flags that replace, unchecked, what a key of the same block sets. */
const CHECKED_KEYS: Readonly<Record<string, string>> = {
  "feature-gates": "featureGates",
  "enable-admission-plugins": "admissionPlugins.enable",
  "disable-admission-plugins": "admissionPlugins.disable",
};

const flagsAreSound: ShootRule = function* (shoot, { path, binaries, error, warning }) {
  for (const block of BLOCKS) {
    const names = Object.keys(shoot[block].extraArgs);
    yield* unknownFlagProblems(`${path}.${block}.extraArgs`, names, PROGRAMS[block], binaries);
    for (const name of names) {
      const [key, value] = [`${block}.extraArgs.${name}`, shoot[block].extraArgs[name]];
      const fault = valueFault(PROGRAMS[block], name, value);
      const isMounted = block === "kubeAPIServer" && shoot[block].files && String(value).startsWith(EXTRA_FILES);
      if (fault) yield error(key, fault);
      else if (Object.hasOwn(CHECKED_KEYS, name))
        yield warning(
          key,
          `replaces Seedbed's own list and is not checked; set ${block}.${CHECKED_KEYS[name]} instead`,
        );
      else if (name.endsWith("-file") && !isMounted)
        yield warning(
          key,
          `names a file that Seedbed does not mount; ${block === "kubeAPIServer" ? `put it in kubeAPIServer.files, and name it below ${EXTRA_FILES}` : "remove it"}, unless your own image holds the file`,
        );
    }
  }
};

/** Flags that stop a program unless another setting comes with them. */
const flagsHaveCompanions: ShootRule = function* (shoot, { error }) {
  for (const block of BLOCKS) {
    const { extraArgs, featureGates } = shoot[block];
    const hasAlphaLogs = (featureGates.LoggingAlphaOptions ?? featureGates.AllAlpha) || extraArgs["feature-gates"];
    for (const name of Object.keys(extraArgs).filter((flag) => !/^(0|f|false)$/i.test(String(extraArgs[flag])))) {
      const needs = (what: string) =>
        error(`${block}.extraArgs.${name}`, `stops the program without ${what}; set that too`);
      if (/^log-(json|text)-/.test(name) && !hasAlphaLogs) yield needs("the feature gate LoggingAlphaOptions");
      if (name.endsWith("emulation-forward-compatible") && !shoot.emulatedVersion) yield needs("emulatedVersion");
    }
  }
};

/** Each mode needs its file, and the file its mode. */
const MODE_FILES = { Webhook: "authorization-webhook-config-file", ABAC: "authorization-policy-file" };

const modesHaveFiles: ShootRule = function* ({ kubeAPIServer: { extraArgs, authorization } }, { error }) {
  const modes = String(extraArgs["authorization-mode"] ?? "").split(",");
  for (const [mode, file] of authorization?.webhooks.length ? [] : Object.entries(MODE_FILES)) {
    const remedy = mode === "Webhook" ? "remove it, and set kubeAPIServer.authorization.webhooks" : "set that too";
    const needs = (flag: string, what: string) =>
      error(`kubeAPIServer.extraArgs.${flag}`, `stops the program without ${what}; ${remedy}`);
    if (modes.includes(mode) && !extraArgs[file]) yield needs("authorization-mode", `the flag ${file}`);
    if (extraArgs[file] && !modes.includes(mode)) yield needs(file, `${mode} in authorization-mode`);
  }
};

const NEEDS_FILE = "needs settings in the admission file, which Seedbed writes; remove it";
const CANNOT: Readonly<Record<"enable" | "disable", Readonly<Record<string, string>>>> = {
  enable: {
    AlwaysDeny: "would refuse every change, Seedbed's included; remove it",
    EventRateLimit: NEEDS_FILE,
    ImagePolicyWebhook: NEEDS_FILE,
  },
  disable: {
    NodeRestriction: "keeps one node from taking over the others, and is always on; remove it",
    PodSecurity: "is always on; set allowPrivilegedContainers: true to admit every pod",
    ServiceAccount: "gives the addons their tokens; remove it",
  },
};

const pluginsAreSound: ShootRule = function* ({ kubeAPIServer, version, workerless }, { path, error }) {
  const [at, plugins] = ["kubeAPIServer.admissionPlugins", kubeAPIServer.admissionPlugins];
  for (const key of ["enable", "disable"] as const) {
    for (const name of plugins[key].filter((plugin) => Object.hasOwn(CANNOT[key], plugin)))
      if (!(workerless && name === "ServiceAccount")) yield error(`${at}.${key}`, `${name} ${CANNOT[key][name]}`);
    yield* admissionPluginProblems(`${path}.${at}.${key}`, plugins[key], version);
  }
  for (const name of plugins.disable.filter((plugin) => plugins.enable.includes(plugin)))
    yield error(`${at}.disable`, `${name} is also in ${path}.${at}.enable; remove it from one of them`);
};

const MOST_FILE_BYTES = 2 ** 20;

const filesFit: ShootRule = function* ({ kubeAPIServer }, { error, credentials }) {
  const { files = {}, extraArgs } = kubeAPIServer;
  for (const [flag, value] of Object.entries(extraArgs)) {
    for (const [, name = ""] of String(value).matchAll(new RegExp(`${EXTRA_FILES}/([\\w.-]+)`, "g"))) {
      const message = `names ${name}, which is not in kubeAPIServer.files; ${didYouMean(name, Object.keys(files), "add it")}`;
      // Without that key, the file may be in an image of the user's own.
      if (kubeAPIServer.files && !Object.hasOwn(files, name))
        yield error(`kubeAPIServer.extraArgs.${flag}`, message, "kubeAPIServer.files");
    }
  }
  if (Buffer.byteLength(Object.values(files).join("")) > MOST_FILE_BYTES)
    yield error("kubeAPIServer.files", "hold more than the 1 MiB that one volume takes; shorten them");
  for (const place of danglingReferences(kubeAPIServer, credentials))
    yield error(`kubeAPIServer.${place}`, NO_SUCH_CREDENTIAL);
};

const kubeletsBypassProxy: ShootRule = function* ({ kubeAPIServer, networks, workerless }, { seed, warning }) {
  const message =
    "is not set, so the API server may send `kubectl logs` and `exec` to seed.proxy; give the nodes' range";
  if (seed.proxy?.url && serversOf(kubeAPIServer).length > 0 && !workerless && !networks.nodes)
    yield warning("networks.nodes", message);
};

/** By how many minors each may lag behind the API server. */
const SKEW = { kubeAPIServer: 0, kubeControllerManager: 1, kubeScheduler: 1, kubeProxy: 3 };

/** A guard validates the step from the image that runs. */
const imagesKeepSkew: ShootRule = function* ({ images, version: effective }, { binaries, warning }) {
  for (const [name, lag] of Object.entries(SKEW)) {
    const version = name === "kubeProxy" ? effective : binaries;
    const minor = minorInTag(images[name]);
    if (minor === undefined || (minor <= minorOf(version) && minorOf(version) - minor <= lag)) continue;
    const message =
      `runs Kubernetes 1.${minor} with the flags and files of ${version}, outside Kubernetes' version skew policy, and an upgrade ` +
      "leaves it behind; give it that version's tag, or mirror the images with seed.imageMirrors";
    yield warning(`images.${name}`, message, "version");
  }
};

const KUBELET_HEARTBEAT_SECONDS = 10;

const graceOutlastsHeartbeat: ShootRule = ({ kubeControllerManager: { nodeMonitorGracePeriod } }, { error }) => {
  if (secondsOf(nodeMonitorGracePeriod) > KUBELET_HEARTBEAT_SECONDS) return [];
  const message =
    `${nodeMonitorGracePeriod} is not above the ${KUBELET_HEARTBEAT_SECONDS}s between a kubelet's reports, ` +
    "so healthy nodes would count as lost; use 40s or more";
  return [error("kubeControllerManager.nodeMonitorGracePeriod", message)];
};

export const controlPlaneRules: readonly ShootRule[] = [
  gatesExist,
  gatesKeepLogins,
  flagsAreSound,
  flagsHaveCompanions,
  modesHaveFiles,
  pluginsAreSound,
  filesFit,
  kubeletsBypassProxy,
  imagesKeepSkew,
  graceOutlastsHeartbeat,
];
