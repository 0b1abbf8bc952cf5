import { cloudOf, type Cloud, type CloudSettings } from "../clouds";
import type { ShootRule } from "./rule";
import type { ShootSpec } from "./shoot";

/** The keys under `kubeAPIServer` with which the API server could not enforce the guard. */
function obstaclesOf({ kubeAPIServer: { extraArgs, admissionPlugins, featureGates } }: ShootSpec): string[] {
  return [
    ...Object.keys(extraArgs)
      .filter((flag) => /^authorization-(mode|webhook-.*|policy-file)$/.test(flag))
      .map((flag) => `extraArgs.${flag}`),
    ...(admissionPlugins.disable.includes("ValidatingAdmissionPolicy") ? ["admissionPlugins.disable"] : []),
    ...["StructuredAuthorizationConfiguration", "ValidatingAdmissionPolicy"]
      .filter((gate) => featureGates[gate] === false)
      .map((gate) => `featureGates.${gate}`),
  ];
}

const isWanted = ({ cloud, workerless }: ShootSpec) =>
  cloud.provider !== "none" && cloud.guardCredential && !workerless;

export function guardsCredential(shoot: ShootSpec): boolean {
  return isWanted(shoot) && obstaclesOf(shoot).length === 0;
}

/** The shoot's cloud, without the conditions that one of its own pools has chosen to break. Undefined if there is no guard. */
export function guardedCloud(shoot: ShootSpec): Cloud | undefined {
  const cloud = cloudOf(shoot.cloud as CloudSettings);
  if (!cloud || !guardsCredential(shoot)) return undefined;
  const isKept = (field: string) => Object.values(shoot.workers).every(({ machine }) => machine[field] !== false);
  const kept = Object.entries(cloud.loginFields).filter(([field, test]) => test !== "true" || isKept(field));
  return { ...cloud, loginFields: Object.fromEntries(kept) };
}

export const credentialGuardRule: ShootRule = (shoot, { warning }) => {
  const message =
    "switches off the guard that keeps the cloud's credential from the shoot's administrators; remove it, or set cloud.guardCredential: false";
  return isWanted(shoot) ? obstaclesOf(shoot).map((key) => warning(`kubeAPIServer.${key}`, message)) : [];
};
