import { isHighlyAvailable } from "../../kubernetes/hosting";
import { hasIdentity } from "../../spec/backup";
import { isRouted } from "../../spec/endpoint";
import type { SeedSpec } from "../../spec/seed";
import type { ShootSpec } from "../../spec/shoot";
import type { Check, Demand, Finding, SeedReader } from "./check";

/** Verbs by resource, which is written as kubectl takes it: `deployments.apps`. */
type Needs = Readonly<Record<string, readonly string[]>>;

/** The provider applies with `patch`, and watches what it deletes. */
const MANAGE = ["get", "list", "watch", "create", "patch", "delete"];
const SHARED = ["get", "create", "patch"];
/** What a run cannot do without, by whether its objects exist already. The other verbs serve deletions and repairs. */
const ESSENTIAL = { existing: ["get", "patch"], new: ["get", "patch", "create"] };

export function needsInNamespace(seed: SeedSpec, shoot: ShootSpec): Needs {
  const managed = [
    ...["secrets", "configmaps", "services", "persistentvolumeclaims"],
    ...["deployments.apps", "statefulsets.apps", "cronjobs.batch"],
    ...(hasIdentity(shoot.etcd.backup) ? ["serviceaccounts"] : []),
    ...(seed.networkPolicies ? ["networkpolicies.networking.k8s.io"] : []),
    ...(isHighlyAvailable(shoot) ? ["poddisruptionbudgets.policy"] : []),
    ...(seed.monitoring ? ["podmonitors.monitoring.coreos.com", "prometheusrules.monitoring.coreos.com"] : []),
    ...(seed.verticalPodAutoscaler ? ["verticalpodautoscalers.autoscaling.k8s.io"] : []),
  ];
  return {
    ...Object.fromEntries(managed.map((resource) => [resource, MANAGE])),
    "jobs.batch": shoot.cloud.provider === "none" ? ["get", "create", "delete"] : MANAGE,
    pods: ["list", "delete"],
  };
}

export function needsInCluster({ system, shoots }: Demand): Needs {
  const dialsNode = shoots.some(({ spec: { endpoint } }) => endpoint.serviceType === "NodePort" && !endpoint.address);
  return {
    namespaces: shoots.length > 0 ? MANAGE : SHARED,
    "clusterroles.rbac.authorization.k8s.io": system ? MANAGE : SHARED,
    "priorityclasses.scheduling.k8s.io": system ? SHARED : ["get"],
    ...(dialsNode && { nodes: ["list"] }),
  };
}

function needsInSeedNamespace({ system, seed, shoots }: Demand): Needs {
  const routes = system && seed.router;
  const managed = [
    ...(routes || (system && seed.system.reserveExcessCapacity.enabled) ? ["deployments.apps"] : []),
    ...(routes || shoots.some(({ spec }) => isRouted(spec.endpoint)) ? ["services"] : []),
    ...(routes ? ["configmaps", "poddisruptionbudgets.policy"] : []),
    ...(routes && seed.networkPolicies ? ["networkpolicies.networking.k8s.io"] : []),
  ];
  return Object.fromEntries(managed.map((resource) => [resource, MANAGE]));
}

export const checkPermissions: Check = async (seed, demand) => {
  if (await seed.allows({ group: "*", resource: "*", verb: "*" })) return [];
  const { seed: spec, shoots } = demand;
  const scopes: (readonly [string, Needs])[] = [
    [spec.namespace, needsInSeedNamespace(demand)],
    ...shoots.map((shoot) => [shoot.namespace, needsInNamespace(spec, shoot.spec)] as const),
  ];
  const findings: Finding[] = [];
  let isAllThere = true;
  // In turn, as each is dozens of questions.
  for (const [namespace, needs] of scopes.filter(([, asked]) => Object.keys(asked).length > 0)) {
    const isThere = Boolean(await seed.get("Namespace", { name: namespace }).catch(() => undefined));
    isAllThere &&= isThere;
    findings.push(...(await validate(seed, needs, isThere, namespace)));
  }
  return [
    ...(await validate(seed, needsInCluster(demand), isAllThere)),
    ...findings,
    ...(await toKeepDisks(seed, demand)),
  ];
};

/** Volumes get their names from the seed, so this right cannot be limited to names. */
async function toKeepDisks(seed: SeedReader, { shoots }: Demand): Promise<Finding[]> {
  const protectedShoots = shoots.filter(({ spec }) => spec.deletionProtection);
  if (protectedShoots.length === 0) return [];
  const verbs = ["list", "patch"];
  const allowed = await Promise.all(
    verbs.map((verb) => seed.allows({ resource: "persistentvolumes", group: "", verb })),
  );
  const denied = verbs.filter((_, index) => !allowed[index]).join(", ");
  const message = `cannot keep etcd's disks, as the seed's user lacks persistentvolumes (${denied}); bind it to the ClusterRole in docs/seeds.md, or set this to false`;
  return denied
    ? protectedShoots.map(({ name }) => ({ path: `shoots.${name}.deletionProtection`, message, sparesPreview: true }))
    : [];
}

async function validate(seed: SeedReader, needs: Needs, exists: boolean, namespace?: string): Promise<Finding[]> {
  const answers = Object.entries(needs).map(async ([name, verbs]) => {
    const [resource, ...group] = name.split(".");
    const question = { resource, group: group.join(".") };
    const denied = [];
    // An answer for the whole cluster serves every shoot.
    for (const verb of verbs) {
      if (!(await seed.allows({ ...question, verb })) && !(await seed.allows({ ...question, verb, namespace })))
        denied.push(verb);
    }
    return { name, denied };
  });
  const lacking = (await Promise.all(answers)).filter(({ denied }) => denied.length > 0);
  if (lacking.length === 0) return [];
  const list = lacking.map(({ name, denied }) => `${name} (${denied.join(", ")})`).join(", ");
  // Rights on the cluster's own objects may be limited to their names, which are not asked about. `create` never is.
  const essential = ESSENTIAL[exists ? "existing" : "new"].filter(
    (verb) => namespace !== undefined || verb === "create",
  );
  // Some platforms bind a role to whoever makes a namespace.
  const mayComeWithNamespace =
    namespace !== undefined &&
    !exists &&
    lacking.length === answers.length &&
    (await seed.allows({ resource: "namespaces", group: "", verb: "create" }));
  const isFatal =
    !mayComeWithNamespace && lacking.some(({ denied }) => denied.some((verb) => essential.includes(verb)));
  return [
    {
      path: "seed.kubeconfig",
      message: `its user lacks permissions ${namespace ? `in namespace ${namespace}` : "on the cluster"}: ${list}; bind it to the ClusterRole in docs/seeds.md`,
      warning: !isFatal,
      sparesPreview: true,
    },
  ];
}
