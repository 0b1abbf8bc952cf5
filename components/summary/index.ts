import * as pulumi from "@pulumi/pulumi";
import type { GuardedShoot } from "../guards";
import { nodesToRejoin } from "../guards/old-nodes";
import { finishedIntent } from "../guards/past-runs";
import { connectToRunningShoot } from "../guards/running-shoot";
import { hooksBefore } from "../runtime/callbacks";
import type { Cluster } from "../runtime/cluster";
import { valueOf } from "../runtime/gate";
import { type Change, describeChanges, nextSteps } from "./lines";

const KINDS: readonly (readonly [RegExp, Change["kind"]])[] = [
  [/^kubernetes:apps\/v1:(Deployment|StatefulSet|DaemonSet) /, "workload"],
  [/^kubernetes:cluster\.k8s\.io\/v1alpha1:MachineDeployment /, "pool"],
  [/^kubernetes:helm\.sh\/v3:Release /, "chart"],
  [/^pulumi:index:Stash [^/]+\/operation\//, "operation"],
];

const kindOf = (type: string, name: string) => KINDS.find(([pattern]) => pattern.test(`${type} ${name}`))?.[1];

/** Ends a preview with what the run will do to one shoot. It learns that from the engine's own diffs, so it cannot differ from them. */
export class Summary {
  /** For the shoot's component. */
  readonly transformations: pulumi.ResourceTransformation[] = [];
  private readonly changes: Change[] = [];

  constructor(name: string, seed: Cluster) {
    if (!seed.isLive || !pulumi.runtime.isDryRun()) return;
    const note = ({ type, name: resource, newInputs = {}, oldInputs }: pulumi.ResourceHookArgs) => {
      const kind = kindOf(type, resource);
      const before = Object.keys(oldInputs ?? {}).length > 0 ? oldInputs : undefined;
      if (kind) this.changes.push({ kind, now: newInputs, before });
    };
    const hooks = hooksBefore(`${name}/summary`, note, { onDryRun: true });
    this.transformations.push(({ type, name: resource, props, opts }) =>
      kindOf(type, resource) ? { props, opts: pulumi.mergeOptions(opts, { hooks }) } : undefined,
    );
  }

  /** An update repeats only the steps that are left to a person. */
  async print(shoot: GuardedShoot, last: pulumi.Resource): Promise<void> {
    const { name, spec, intent, seed } = shoot;
    if (!seed.cluster.isLive) return;
    await valueOf(last.urn);
    const api = await seed.cluster.api();
    const asksNodes = api && intent.rotation.authorities.phase === "prepare" && !spec.workerless && !spec.hibernated;
    const rejoin = asksNodes
      ? await connectToRunningShoot(api, shoot)
          .then(nodesToRejoin)
          .catch(() => "the nodes that you joined yourself must join again before activate")
      : undefined;
    const next = [...(rejoin ? [rejoin] : []), ...nextSteps(intent.rotation)].map((step) => `Next: ${step}`);
    if (!pulumi.runtime.isDryRun()) {
      if (next.length > 0) await pulumi.log.info([`shoots.${name}: a rotation is under way`, ...next].join("\n"));
      return;
    }
    const lines = describeChanges(this.changes, intent, api && (await finishedIntent(api, intent.namespace)));
    const quiet = spec.hibernated ? "stays asleep" : "nothing restarts, and the API stays up";
    const head = `shoots.${name}: ${lines.length > 0 ? "this run" : quiet}`;
    await pulumi.log.info([head, ...lines.map((line) => `- ${line}`), ...next].join("\n"));
  }
}
