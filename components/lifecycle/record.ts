import * as pulumi from "@pulumi/pulumi";
import { type Connection, KubeApi } from "../runtime/api";
import { Component } from "../runtime/component";
import { addGuard } from "../runtime/guard";
import { formatProblem, type Problem } from "../spec/problems";
import { type Facts, PROGRESS } from "./facts";
import { objectionsTo } from "./guards";
import { readHistory } from "./history";

export interface ShootRecordArgs {
  readonly facts: Facts;
  /** The identity of the seed, and the way to it. */
  readonly seed: pulumi.Input<string>;
  readonly connection: pulumi.Output<Connection>;
}

type Recorded = Facts & { readonly seed: string };

/** Judges what a run asks of a shoot against what ran before, and records it. Everything in the shoot comes after. */
export class ShootRecord extends pulumi.ComponentResource {
  constructor(name: string, { facts, seed, connection }: ShootRecordArgs, opts?: pulumi.ComponentResourceOptions) {
    super("seedbed:index:ShootRecord", name, {}, opts);
    let known: Connection | undefined;
    // A hook cannot wait for an Output, so the recorded value waits for the connection instead.
    const identity = pulumi.unsecret(
      pulumi.all([seed, connection]).apply(([uid, resolved]) => {
        known = resolved;
        return uid;
      }),
    );
    addGuard<Recorded>(this, `${name}/record`, { ...facts, seed: identity }, async (now, before) => {
      if (!known) return [];
      const problems = await judge(
        await KubeApi.connect(known),
        facts,
        before && { ...facts, ...before },
        now.seed !== before?.seed,
      );
      return problems.map((problem) => formatProblem({ ...problem, path: `shoots.${name}.${problem.path}` }));
    });
  }
}

async function judge(api: KubeApi, now: Facts, tried: Facts | undefined, isNewHere: boolean): Promise<Problem[]> {
  if (isNewHere && (await api.get(`/api/v1/namespaces/${now.namespace}`))) {
    return [
      {
        path: "namespace",
        message:
          `${now.namespace} already exists on the seed, and this stack's state has no shoot of this name in it; deploying would overwrite ` +
          "its keys. Choose another namespace, or bring back the name or the state that it was deployed with",
      },
    ];
  }
  return objectionsTo(
    now,
    tried ? await readHistory(api, tried) : { tried: now, finished: undefined, triedMayHaveServed: false },
  );
}

/**
 * Written last, so that it tells later runs, and `seedbed status`, what has really been rolled out. It also carries the
 * deletion protection of all the rest: a destroy that skips its preview spares only what a protected resource depends on.
 */
export class Progress extends Component {
  constructor(name: string, facts: Facts, opts?: pulumi.ComponentResourceOptions) {
    super("Progress", name, facts.namespace, opts);
    this.addConfigMap(PROGRESS, { facts: JSON.stringify(facts) });
  }
}
