/** The checks that need one look each. */
import coerce from "semver/functions/coerce";
import { type Check, type Finding, forEach } from "./check";

/** 1.27 has the CronJob time zones and spread constraints that all shoots use; 1.30, the tunnel server's `sleep` hook. */
const OLDEST_SEED = { workerless: 27, withNodes: 30 };

export const checkVersion: Check = async (seed, { shoots }) => {
  const version = (await seed.api.version())?.gitVersion;
  const oldest = shoots.some(({ spec }) => !spec.workerless) ? OLDEST_SEED.withNodes : OLDEST_SEED.workerless;
  if ((coerce(version)?.minor ?? oldest) >= oldest) return [];
  const message = `runs Kubernetes ${version}, which lacks fields that control planes use; upgrade it to 1.${oldest} or later`;
  const homes = await Promise.all(shoots.map(({ namespace }) => seed.get("Namespace", { name: namespace })));
  return [{ path: "seed", message, warning: homes.every(Boolean) }];
};

const PROMISES = [
  {
    key: "monitoring",
    api: "monitoring.coreos.com/v1",
    kinds: ["PodMonitor", "PrometheusRule"],
    product: "the Prometheus Operator",
  },
  {
    key: "verticalPodAutoscaler",
    api: "autoscaling.k8s.io/v1",
    kinds: ["VerticalPodAutoscaler"],
    product: "the Vertical Pod Autoscaler",
  },
] as const;

export const checkDefinitions: Check = async (seed, demand) => {
  const findings: Finding[] = [];
  for (const { key, api, kinds, product } of PROMISES) {
    if (!demand.seed[key] || demand.shoots.length === 0) continue;
    const served = (await seed.api.discover(api))?.map(({ kind }) => kind) ?? [];
    const missing = kinds.filter((kind) => !served.includes(kind));
    if (missing.length === 0) continue;
    const message = `is true, but the seed has no CRD for ${missing.join(" or ")} in ${api}; install ${product}, or set it to false`;
    findings.push({ path: `seed.${key}`, message });
  }
  return findings;
};

/** Pulumi deletes last, so policies that keep a pod from starting would outlast every run that is meant to remove them. */
export const checkLeftoverPolicies: Check = (seed, demand) =>
  forEach(demand.seed.networkPolicies ? [] : demand.shoots, async ({ namespace }) => {
    if (!(await seed.get("NetworkPolicy", { namespace, name: "deny-all" }))) return [];
    const message =
      `the policies in ${namespace} are deleted only at the end of a run that succeeds; if they keep a pod from starting, ` +
      `first run \`kubectl --namespace ${namespace} delete networkpolicies --all\``;
    return [{ path: "seed.networkPolicies", message, warning: true }];
  });
