import * as pulumi from "@pulumi/pulumi";
import type { KubeApi } from "../runtime/api";
import type { Cluster } from "../runtime/cluster";
import { allOf, type Gate, valueOf } from "../runtime/gate";
import { failure } from "../runtime/mode";
import { formatProblem, type Problem } from "../spec/problems";
import type { SeedSpec } from "../spec/seed";
import type { ShootSpec } from "../spec/shoot";
import { guardCloud } from "./cloud";
import type { Intent } from "./intent";
import { probeNamespace } from "./lost-data";
import { objectionsToMachines } from "./machines";
import { objectionsToActivation } from "./old-nodes";
import { readPastRuns } from "./past-runs";
import { objectionsTo } from "./transitions";

export interface GuardedShoot {
  readonly name: string;
  readonly spec: ShootSpec;
  readonly intent: Intent;
  /** Only to see which are set. */
  readonly credentials?: Readonly<Record<string, unknown>>;
  readonly addresses?: { readonly host?: pulumi.Input<string>; readonly address?: pulumi.Input<string> };
  readonly seed: { readonly cluster: Cluster; readonly identity: pulumi.Output<string>; readonly spec: SeedSpec };
}

/**
 * Judges what a run asks of a shoot against what ran before and what the clusters hold. Nothing may be written until
 * `passed` opens. `namespaceUID` is that of the namespace as this run leaves it, which `probe` may have to wait for.
 */
export function guardShoot(
  parent: pulumi.Resource,
  shoot: GuardedShoot,
  namespaceUID: pulumi.Output<string>,
  after: Gate,
): { passed: Gate; probe: pulumi.Resource; wasRecovered: () => Promise<boolean> } {
  const { name, intent, seed } = shoot;
  const describe = (problem: Problem) => formatProblem({ ...problem, path: `shoots.${name}.${problem.path}` });
  // Asked on every run, as machines come and go while the config stays.
  const machines = after.apply(() =>
    seed.cluster.read(async (api) => {
      const objections = await objectionsToMachines(api, shoot);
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
      async judge(now, before) {
        const api = await seed.cluster.api();
        isNew = !before;
        if (!api) return [];
        return (await judge(api, shoot, before && { ...intent, ...before }, now.seed !== before?.seed)).map(describe);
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

async function judge(
  api: KubeApi,
  shoot: GuardedShoot,
  tried: Intent | undefined,
  isNewHere: boolean,
): Promise<Problem[]> {
  const now = shoot.intent;
  if (isNewHere && (await api.get(`/api/v1/namespaces/${now.namespace}`))) {
    const message =
      `${now.namespace} already exists on the seed, and this stack's state has no shoot of this name in it; deploying would overwrite ` +
      "its keys. Choose another namespace, or bring back the name or the state that it was deployed with";
    return [{ path: "namespace", message }];
  }
  if (!tried) return objectionsTo(now, { tried: now, finished: undefined, triedMayHaveServed: false });
  const objections = objectionsTo(now, await readPastRuns(api, tried));
  return objections.length > 0 ? objections : objectionsToActivation(api, shoot, tried);
}
