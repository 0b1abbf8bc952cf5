import { secondsOf } from "../kubernetes/units";
import { minorOf } from "../kubernetes/versions";
import { admissionPluginProblems, featureGateProblems, unknownFlagProblems } from "./known";
import type { ShootRule } from "./rule";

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

const flagsAreSound: ShootRule = function* (shoot, { path, warning }) {
  for (const block of BLOCKS) {
    const names = Object.keys(shoot[block].extraArgs);
    yield* unknownFlagProblems(`${path}.${block}.extraArgs`, names, PROGRAMS[block], shoot.version);
    for (const name of names) {
      const key = `${block}.extraArgs.${name}`;
      if (Object.hasOwn(CHECKED_KEYS, name))
        yield warning(
          key,
          `replaces Seedbed's own list and is not checked; set ${block}.${CHECKED_KEYS[name]} instead`,
        );
      else if (name.endsWith("-file"))
        yield warning(key, "names a file that Seedbed does not mount; remove it, unless your own image holds the file");
    }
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

const loginsAreApart: ShootRule = function* ({ kubeAPIServer: { oidc } }, { warning }) {
  const message =
    "is empty, so whoever names users or groups at the provider can pass for built-in ones such as system:masters; set a prefix";
  if (oidc?.usernamePrefix === "") yield warning("kubeAPIServer.oidc.usernamePrefix", message);
  if (oidc?.groupsPrefix === "" && oidc.groupsClaim) yield warning("kubeAPIServer.oidc.groupsPrefix", message);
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
  pluginsAreSound,
  loginsAreApart,
  graceOutlastsHeartbeat,
];
