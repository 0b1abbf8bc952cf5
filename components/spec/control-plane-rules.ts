import { secondsOf } from "../kubernetes/units";
import { minorOf } from "../kubernetes/versions";
import { admissionPluginProblems, featureGateProblems, unknownFlagProblems } from "./known";
import type { Problem } from "./problems";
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

const gatesKeepLogins: ShootRule = ({ kubeAPIServer: { featureGates: gates }, version }, { path }) => {
  const needed = minorOf(version) >= 34 ? [] : AUTHENTICATION_GATES.slice(0, minorOf(version) < 32 ? 1 : 2);
  return needed
    .filter((gate) => (gates[gate] ?? gates.AllBeta) === false)
    .map((gate) => ({
      path: `${path}.kubeAPIServer.featureGates.${gate in gates ? gate : "AllBeta"}`,
      message: `false makes the API server reject Seedbed's authentication file; set ${gate}: true`,
    }));
};

/** Flags that replace, unchecked, what a key of the same block sets. */
const CHECKED_KEYS: Readonly<Record<string, string>> = {
  "feature-gates": "featureGates",
  "enable-admission-plugins": "admissionPlugins.enable",
  "disable-admission-plugins": "admissionPlugins.disable",
};

const flagsAreSound: ShootRule = (shoot, { path }) =>
  BLOCKS.flatMap((block) => {
    const at = `${path}.${block}.extraArgs`;
    const names = Object.keys(shoot[block].extraArgs);
    const doubts = names.flatMap((name): Problem[] => {
      const warn = (message: string) => [{ path: `${at}.${name}`, message, warning: true }];
      if (Object.hasOwn(CHECKED_KEYS, name))
        return warn(`replaces Seedbed's own list and is not checked; set ${block}.${CHECKED_KEYS[name]} instead`);
      return name.endsWith("-file")
        ? warn("names a file that Seedbed does not mount; remove it, unless your own image holds the file")
        : [];
    });
    return [...unknownFlagProblems(at, names, PROGRAMS[block], shoot.version), ...doubts];
  });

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

const pluginsAreSound: ShootRule = ({ kubeAPIServer: { admissionPlugins }, version, workerless }, { path }) => {
  const at = `${path}.kubeAPIServer.admissionPlugins`;
  const refused = (["enable", "disable"] as const).flatMap((key) => {
    const barred = admissionPlugins[key].filter(
      (name) => Object.hasOwn(CANNOT[key], name) && !(workerless && name === "ServiceAccount"),
    );
    const problems = barred.map((name) => ({ path: `${at}.${key}`, message: `${name} ${CANNOT[key][name]}` }));
    return [...problems, ...admissionPluginProblems(`${at}.${key}`, admissionPlugins[key], version)];
  });
  const both = admissionPlugins.disable.filter((name) => admissionPlugins.enable.includes(name));
  return [
    ...refused,
    ...both.map((name) => ({
      path: `${at}.disable`,
      message: `${name} is also in ${at}.enable; remove it from one of them`,
    })),
  ];
};

const loginsAreApart: ShootRule = ({ kubeAPIServer: { oidc } }, { path }) =>
  (["usernamePrefix", "groupsPrefix"] as const)
    .filter((key) => oidc?.[key] === "" && (key === "usernamePrefix" || oidc.groupsClaim))
    .map((key) => ({
      path: `${path}.kubeAPIServer.oidc.${key}`,
      warning: true,
      message:
        "is empty, so whoever names users or groups at the provider can pass for built-in ones such as system:masters; set a prefix",
    }));

const KUBELET_HEARTBEAT_SECONDS = 10;

const graceOutlastsHeartbeat: ShootRule = ({ kubeControllerManager: { nodeMonitorGracePeriod } }, { path }) =>
  secondsOf(nodeMonitorGracePeriod) > KUBELET_HEARTBEAT_SECONDS
    ? []
    : [
        {
          path: `${path}.kubeControllerManager.nodeMonitorGracePeriod`,
          message:
            `${nodeMonitorGracePeriod} is not above the ${KUBELET_HEARTBEAT_SECONDS}s between a kubelet's reports, ` +
            "so healthy nodes would count as lost; use 40s or more",
        },
      ];

export const controlPlaneRules: readonly ShootRule[] = [
  gatesExist,
  gatesKeepLogins,
  flagsAreSound,
  pluginsAreSound,
  loginsAreApart,
  graceOutlastsHeartbeat,
];
