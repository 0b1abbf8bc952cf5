import * as pulumi from "@pulumi/pulumi";
import { allOf, type Barrier, valueOf } from "../runtime/barrier";
import { failure } from "../runtime/mode";
import { formatProblem, type Problem } from "../spec/problems";
import { guardCloud } from "./cloud";
import type { Intent } from "./intent";
import { probeNamespace } from "./lost-data";
import { objectionsToMachines } from "./machines";
import { observe } from "./observe";
import { objectionsToActivation } from "./old-nodes";
import { pastRunsOf } from "./past-runs";
import type { GuardedShoot } from "./shoot";
import { objectionsTo } from "./transitions";

/**
 * Validates what a run asks of a shoot against what ran before and what the clusters hold. Nothing may be written until
 * `passed` opens. `namespaceUID` is that of the namespace as this run leaves it, which `probe` may have to wait for.
 */
export function guardShoot(
  parent: pulumi.Resource,
  shoot: GuardedShoot,
  namespaceUID: pulumi.Output<string>,
  after: Barrier,
): { passed: Barrier; probe: pulumi.Resource; wasRecovered: () => Promise<boolean> } {
  const { name, intent, seed } = shoot;
  const describe = (problem: Problem) => formatProblem({ ...problem, path: `shoots.${name}.${problem.path}` });
  // Asked on every run, as machines come and go while the config stays.
  const machines = after.apply(() =>
    seed.cluster.read(async (api) => {
      const objections = (await shoot.observed())?.runsMachineController ? await objectionsToMachines(api, shoot) : [];
      if (objections.length > 0) throw failure(objections.map(describe).join("\n"));
      return [];
    }, []),
  );
  let isNew = false;
  const record = seed.cluster.guard<Intent & { seed: string }>(
    new pulumi.ComponentResource("seedbed:index:ShootRecord", name, {}, { parent, dependsOn: allOf(after, machines) }),
    {
      name: `${name}/record`,
      values: { ...intent, seed: seed.identity },
      async validate(now, before) {
        isNew = !before;
        return (await validate(shoot, before && { ...intent, ...before }, now.seed !== before?.seed)).map(describe);
      },
    },
  );
  const mayBeMissing = valueOf(record.urn).then(() => isNew);
  const { probe, hasData } = probeNamespace(parent, shoot, mayBeMissing, namespaceUID);
  const cloud = guardCloud(parent, shoot, allOf(record, hasData));
  // A Stash's output stays what it was first given.
  const wasRecovered = async () =>
    (await valueOf(record.output as pulumi.Output<{ recovered?: boolean }>))?.recovered === true;
  return { passed: allOf(record, hasData, cloud), probe, wasRecovered };
}

async function validate(shoot: GuardedShoot, tried: Intent | undefined, isNewHere: boolean): Promise<Problem[]> {
  const now = shoot.intent;
  const [api, observed] = await Promise.all([shoot.seed.cluster.api(), shoot.observed()]);
  if (!api || !observed) return [];
  if (isNewHere && observed.uid) {
    const message =
      `${now.namespace} already exists on the seed, and this stack's state has no shoot of this name in it; deploying would overwrite ` +
      "its keys. Choose another namespace, or bring back the name or the state that it was deployed with";
    return [{ path: "namespace", message }];
  }
  if (!tried) return objectionsTo(now, { tried: now, finished: undefined, triedMayHaveServed: false });
  // The observation is of the namespace that the config names, which must be the one that the shoot has.
  const past = pastRunsOf(tried, now.namespace === tried.namespace ? observed : await observe(api, tried.namespace));
  const objections = objectionsTo(now, past);
  return objections.length > 0 ? objections : objectionsToActivation(api, shoot, tried);
}
