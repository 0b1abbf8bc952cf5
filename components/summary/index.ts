import * as pulumi from "@pulumi/pulumi";
import { isDeepStrictEqual } from "node:util";
import type { Facts } from "../guards/facts";
import { nodesToRejoin, TRUST } from "../guards/old-nodes";
import { connectToRunningShoot } from "../guards/running-shoot";
import { olderNodes, unpooled } from "../guards/skew";
import { type Effect, effectsOf, type Inputs, isChartObject, operationOf } from "../kubernetes/effects";
import { valueOf } from "../runtime/barrier";
import { hooksBefore } from "../runtime/callbacks";
import type { Cluster } from "../runtime/cluster";
import { readInside } from "../runtime/inside";
import { partsOf, shootOf } from "../runtime/stored";
import { DELETES_SHOOT, TO_DELETE } from "./deletions";
import { describeEffects, nextSteps } from "./lines";
import { type Removals, removalsOfRun } from "./removals";

type Shoot = Facts & { readonly seed: { readonly cluster: Cluster } };

const isSummed = (seed: Cluster) => seed.isLive && pulumi.runtime.isDryRun();

const say = (head: string, lines: readonly string[], ...rest: string[]) =>
  pulumi.log.info([head, ...lines.map((line) => `- ${line}`), ...rest].join("\n"));

/** What a preview says of the parts of a stack that no shoot's summary covers: the seed system, and shoots that have left. */
export class StackSummary {
  /** For the seed system's component. */
  readonly transformations: pulumi.ResourceTransformation[];
  private readonly removals: Removals | undefined;

  constructor(seed: Cluster) {
    this.removals = isSummed(seed) ? removalsOfRun() : undefined;
    this.transformations = this.removals ? [this.removals.transformation] : [];
  }

  /** Call it once all shoots are declared. */
  async print(): Promise<void> {
    if (!this.removals) return;
    const removed = await this.removals.removed((urn) => shootOf(urn) !== undefined);
    for (const name of removed.flatMap(({ urn }) =>
      partsOf(urn).type === "seedbed:index:Shoot" ? partsOf(urn).name : [],
    )) {
      const isProtected = removed.some(({ urn, protect }) => protect && shootOf(urn) === name);
      await say(
        `shoots.${name}: this run`,
        [DELETES_SHOOT],
        ...(isProtected ? [`Pulumi refuses that. ${TO_DELETE}`] : []),
      );
    }
    const lines = await this.removals.describe((urn) => partsOf(urn).types.includes("seedbed:index:SeedSystem"));
    if (lines.length > 0) await say("seed: this run", lines);
  }
}

/** Ends a preview with what the run will do to one shoot. It learns that from the engine's own diffs and state, so it cannot differ from them. */
export class Summary {
  /** For the shoot's component. */
  readonly transformations: pulumi.ResourceTransformation[] = [];
  private readonly effects: Effect[] = [];
  private readonly removals: Removals | undefined;

  constructor(name: string, seed: Cluster) {
    if (!isSummed(seed)) return;
    const removals = (this.removals = removalsOfRun());
    const note = ({ type, name: resource, newInputs = {}, oldInputs }: pulumi.ResourceHookArgs) => {
      const after: Inputs = newInputs;
      const before: Inputs | undefined = Object.keys(oldInputs ?? {}).length > 0 ? oldInputs : undefined;
      if (!before) removals.creates(type, resource);
      const rolls = !isDeepStrictEqual(before?.spec?.template, after.spec?.template);
      this.effects.push(...effectsOf({ type, name: resource, before, after, rolls }));
    };
    const hooks = hooksBefore(`${name}/summary`, note, { onDryRun: true });
    this.transformations.push(removals.transformation, ({ type, name: resource, props, opts }) =>
      operationOf({ type, name: resource }) || isChartObject({ type, name: resource }) || type.startsWith("kubernetes:")
        ? { props, opts: pulumi.mergeOptions(opts, { hooks }) }
        : undefined,
    );
  }

  /** An update repeats only the steps that are left to a person. */
  async print(shoot: Shoot, last: pulumi.Resource): Promise<void> {
    const { name, intent, seed } = shoot;
    if (!seed.cluster.isLive) return;
    await valueOf(last.urn);
    const next = [...(await stepsOnNodes(shoot)), ...nextSteps(intent.rotation)].map((step) => `Next: ${step}`);
    if (!this.removals) {
      if (next.length > 0)
        await pulumi.log.info(
          [
            `shoots.${name}: ${nextSteps(intent.rotation).length > 0 ? "a rotation is under way" : "is upgraded"}`,
            ...next,
          ].join("\n"),
        );
      return;
    }
    const lines = [
      ...(await this.removals.describe((urn) => shootOf(urn) === name)),
      ...describeEffects(this.effects, intent, shoot.observed.record.finished),
    ];
    const quiet = intent.mode !== "awake" ? "stays asleep" : "nothing restarts, and the API stays up";
    const head = `shoots.${name}: ${lines.length > 0 ? "this run" : quiet}`;
    await say(head, lines, ...next);
  }
}

/** What a rotation or an upgrade leaves to be done on the nodes that are in no pool. */
async function stepsOnNodes(shoot: Shoot): Promise<string[]> {
  const { spec, intent, observed, seed } = shoot;
  const isPreparing = intent.rotation.authorities.phase === "prepare";
  const upgrades = (observed.record.finished ?? intent).version !== intent.version;
  const api = await seed.cluster.api();
  if (!api || spec.workerless || intent.mode !== "awake" || !(isPreparing || upgrades)) return [];
  const inside = await connectToRunningShoot(api, shoot)
    .then((running) => readInside(running, TRUST))
    .catch(() => undefined);
  const rejoin = inside ? nodesToRejoin(inside) : "the nodes that you joined yourself must join again before activate";
  const older = inside && upgrades && olderNodes(unpooled(inside), intent.version);
  return [
    ...(isPreparing && rejoin ? [rejoin] : []),
    ...(older ? [`upgrade the nodes that are in no pool (docs/nodes.md): ${older}`] : []),
  ];
}
