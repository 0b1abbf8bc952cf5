/** Settings that switch off what Seedbed's own parts rely on. They are warnings, as a shoot that does without the part works. */
import type { ShootRule } from "./rule";
import type { ShootSpec } from "./shoot";

/** When a part is needed, and what fails without it. */
type Need = readonly [(shoot: ShootSpec) => boolean, string];

const always = () => true;
const withNodes = ({ workerless }: ShootSpec) => !workerless;
const withCloud = ({ cloud }: ShootSpec) => cloud.provider !== "none";

/** By a pattern for both of a controller's names. The first two are off unless they are listed. */
const CONTROLLERS: Readonly<Record<string, Need>> = {
  "bootstrapsigner|bootstrap-signer": [withNodes, "no node can join"],
  "tokencleaner|token-cleaner": [withNodes, "expired join tokens stay"],
  "csrsigning|certificatesigningrequest-signing": [always, "no node or `seedbed kubeconfig` gets a certificate"],
  "csrapproving|certificatesigningrequest-approving": [withNodes, "no node can join or renew its certificate"],
  "clusterrole-aggregation": [always, "viewers and editors have no rights"],
  "garbagecollector|garbage-collector": [always, "what leaves the config is not cleaned up"],
  namespace: [always, "no namespace can be deleted"],
  serviceaccount: [withNodes, "pods without an account of their own are refused"],
  "root-ca-cert-publisher|root-ca-certificate-publisher": [withNodes, "no pod can verify the API"],
  "nodeipam|node-ipam": [withNodes, "nodes get no pod range"],
  "nodelifecycle|node-lifecycle": [withNodes, "new nodes keep their taints"],
  deployment: [withNodes, "the core addons get no pods"],
  replicaset: [withNodes, "the core addons get no pods"],
  daemonset: [withNodes, "the core addons get no pods"],
  endpointslice: [withNodes, "Services lead nowhere"],
};

const PLUGINS: Readonly<Record<string, Need>> = {
  Priority: [withNodes, "the core addons lose their priority, and are evicted like any pod"],
  DefaultTolerationSeconds: [withNodes, "podEvictionTimeout has no effect"],
  DefaultStorageClass: [withCloud, "PVCs that name no class get no volume"],
  MutatingAdmissionWebhook: [withCloud, "machines are neither checked nor given their defaults"],
  ValidatingAdmissionWebhook: [withCloud, "operating system profiles are not checked"],
};

const OFF = /^(0|f|false)$/i;
const lacks = (word: string) => new RegExp(`^(?!(.*,)?${word}(,|$))`, "i");

const FLAGS: Readonly<Record<string, readonly [RegExp, ...Need]>> = {
  "kubeAPIServer enable-bootstrap-token-auth": [OFF, withNodes, "no node can join"],
  "kubeAPIServer allow-privileged": [OFF, withNodes, "kube-proxy and the network plugin are refused"],
  "kubeAPIServer enable-aggregator-routing": [OFF, withNodes, "metrics-server and webhooks depend on kube-proxy"],
  "kubeAPIServer authorization-mode": [lacks("Node"), withNodes, "kubelets have no rights"],
  "kubeAPIServer kubelet-preferred-address-types": [/^(?!InternalIP)/, withNodes, "the tunnel may not find a node"],
  "kubeAPIServer requestheader-username-headers": [lacks("X-Remote-User"), withNodes, "metrics-server knows no user"],
  "kubeAPIServer requestheader-group-headers": [lacks("X-Remote-Group"), withNodes, "metrics-server knows no group"],
  "kubeAPIServer runtime-config": [/(^|,)\s*(api\/(all|ga)|([\w.]+\/)?v1)\s*=\s*false/, always, "stable APIs are off"],
  "kubeControllerManager allocate-node-cidrs": [OFF, withNodes, "nodes get no pod range"],
  "kubeControllerManager use-service-account-credentials": [OFF, always, "the controllers lack their rights"],
};

const controllersRun: ShootRule = function* (shoot, { warning }) {
  const given = shoot.kubeControllerManager.extraArgs.controllers;
  if (given === undefined) return;
  const entries = String(given).split(",");
  const effects = Object.entries(CONTROLLERS).flatMap(([names, [isNeeded, effect]], index) => {
    // As in the controller manager, the first entry that names it decides.
    const entry = entries.find((one) => one.match(`^-?(${names})(-controller)?$`));
    const runs = entry ? !entry.startsWith("-") : index > 1 && entries.includes("*");
    return runs || !isNeeded(shoot) ? [] : `without ${names.split("|")[0]}, ${effect}`;
  });
  const message = `replaces Seedbed's list, and ${effects.join("; ")}. Begin it with *,bootstrapsigner,tokencleaner, and keep these on`;
  if (effects.length > 0) yield warning("kubeControllerManager.extraArgs.controllers", message);
};

const pluginsRun: ShootRule = function* (shoot, { warning }) {
  for (const [name, [isNeeded, effect]] of Object.entries(PLUGINS))
    if (shoot.kubeAPIServer.admissionPlugins.disable.includes(name) && isNeeded(shoot))
      yield warning("kubeAPIServer.admissionPlugins.disable", `without ${name}, ${effect}; take it off the list`);
};

const flagsKeepParts: ShootRule = function* (shoot, { warning }) {
  for (const [place, [harmful, isNeeded, effect]] of Object.entries(FLAGS)) {
    const [block, flag] = place.split(" ") as ["kubeAPIServer" | "kubeControllerManager", string];
    const value = shoot[block].extraArgs[flag];
    if (value !== undefined && harmful.test(String(value)) && isNeeded(shoot))
      yield warning(`${block}.extraArgs.${flag}`, `with this value, ${effect}; remove it`);
  }
};

export const neededPartRules: readonly ShootRule[] = [controllersRun, pluginsRun, flagsKeepParts];
