import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { secondsOf } from "../../kubernetes/units";
import type { KubeApi } from "../../runtime/api";
import { allOf, type Barrier, valueOf } from "../../runtime/barrier";
import type { Operation } from "../../runtime/cluster";
import { Component, sha256 } from "../../runtime/component";
import { readInside } from "../../runtime/inside";
import { failure } from "../../runtime/mode";
import { failOn, waitUntil } from "../../runtime/wait";
import type { PoolPart } from "../../spec/pools";
import type { Mode } from "../../spec/schedules";
import { isAutoscaled, machineDeploymentName, maximumOf } from "../../spec/workers-fields";
import { MACHINE_API_VERSION, MACHINE_CONTROLLER, MACHINE_NAMESPACE, OSM } from "../names";
import { emptying, keptInCloud } from "./emptying";
import { describeNewSettings, machinesBehind, NODE_SETTINGS, retireSettings, USER_DATA } from "./node-settings";
import { checkRollout, describeResize, resize } from "./rollout";
import { addSize, addWaking, HIBERNATED } from "./size";
import { machineTemplate, poolAnnotations, selectorOf, type SharedSettings } from "./template";
import { checkUserData } from "./user-data";

/** How long an API server that should run may be silent before hibernation gives up. */
const API_SECONDS = 20;

export interface WorkerPoolsArgs {
  readonly pools: Readonly<Record<string, PoolPart>>;
  readonly shared: SharedSettings;
  /** A checksum of all that goes into new machines' user data. operating-system-manager writes it again when this changes. */
  readonly userData: pulumi.Input<string>;
  /** A checksum of those parts of it that leave a running machine behind when they change. */
  readonly nodeSettings: pulumi.Input<string>;
  /** Asleep the machines are removed, and abandoned the MachineDeployments are left as they are. */
  readonly mode: Mode;
  /** Whether machine-controller may run. If not, nothing waits for a rollout. */
  readonly controlled: boolean;
  /** False if the nodes cannot turn ready until the user adds a pod network. */
  readonly expectReady: boolean;
  readonly deletionProtection: boolean;
  /** How long machines may take to go. */
  readonly timeout: string;
  readonly seedNamespace: string;
  /** The run found the API server with replicas. */
  readonly isAPIUp: boolean;
  /** The shoot starts empty in this run, so it has no pool to put right. */
  readonly isNew: boolean;
}

/** A MachineDeployment for each pool, or for each of its zones. While they have machines, give this no `deletedWith`: their finalizers must run. */
export class WorkerPools extends Component {
  /** Opens when every pool is rolled out or, if they are to be empty, when no machine is left. */
  readonly ready: Barrier;

  constructor(
    name: string,
    private readonly args: WorkerPoolsArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("WorkerPools", name, MACHINE_NAMESPACE, opts);
    const running = args.mode === "awake";
    const waking = Object.values(args.pools).every(isAutoscaled) ? undefined : addWaking(this, running);
    const before = allOf(waking, running && Object.keys(args.pools).length > 0 ? this.settingsRetired() : undefined);
    const pools = allOf(
      this,
      ...Object.entries(args.pools).map(([pool, spec]) => {
        const deployment = this.addPool(pool, spec, before);
        if (!running) return deployment;
        const mayGrow = args.controlled ? this.userDataWritten(pool, spec, deployment) : allOf(deployment);
        const size = waking && !isAutoscaled(spec) ? addSize(this, pool, spec.minimum, waking, mayGrow) : undefined;
        const sized = allOf(mayGrow, size);
        return args.controlled ? this.rolledOut(pool, spec, deployment, sized) : sized;
      }),
    );
    this.ready = args.mode === "asleep" ? this.emptied(pools) : running ? this.namingOldMachines(pools) : pools;
  }

  private checksumsOf({ operatingSystemProfile }: PoolPart) {
    const { mode, userData, nodeSettings } = this.args;
    const own = pulumi.output(nodeSettings).apply((shared) => sha256([shared, operatingSystemProfile]));
    // Settings that change during a sleep are thus found changed on waking.
    return { [USER_DATA]: userData, [NODE_SETTINGS]: mode === "awake" ? own : "asleep" };
  }

  private settingsRetired(): Barrier {
    const entries = Object.entries(this.args.pools).map(
      ([name, pool]) => [machineDeploymentName(this.label, name), this.checksumsOf(pool)] as const,
    );
    const wanted = valueOf(pulumi.output(Object.fromEntries(entries)));
    return this.cluster.operation(this, {
      name: "rewrite-user-data",
      field: "nodeSettings",
      does: !this.args.isNew && (async (api) => describeNewSettings(api, await wanted)),
      async run(api) {
        const problem = await waitUntil(API_SECONDS, async () => retireSettings(api, (await wanted) ?? {}));
        failOn(problem, (reason) => `the old user data cannot be withdrawn: ${reason}`);
      },
    });
  }

  private namingOldMachines(pools: Barrier): Barrier {
    return this.cluster.barrier(pools, async (api) => {
      const behind = await machinesBehind(api);
      if (behind) await pulumi.log.warn(`shoots.${this.label}.workers: ${behind}`, this);
    });
  }

  private addPool(name: string, pool: PoolPart, after: Barrier): pulumi.CustomResource {
    const { shared, mode, deletionProtection, timeout } = this.args;
    const { maxSurge, maxUnavailable } = pool;
    // Forced, since whoever scaled it last owns the replicas.
    const annotations = {
      ...poolAnnotations(name, pool, shared),
      ...this.checksumsOf(pool),
      "pulumi.com/patchForce": "true",
    };
    return this.add(
      k8s.apiextensions.CustomResource,
      {
        apiVersion: MACHINE_API_VERSION,
        kind: "MachineDeployment",
        metadata: {
          name: machineDeploymentName(this.label, name),
          namespace: this.namespace,
          labels: { ...selectorOf(name), ...(mode === "asleep" && HIBERNATED) },
          annotations,
        },
        spec: {
          replicas: mode === "asleep" ? 0 : pool.minimum,
          selector: { matchLabels: selectorOf(name) },
          strategy: { type: "RollingUpdate", rollingUpdate: { maxSurge, maxUnavailable } },
          template: machineTemplate(name, pool, shared),
        },
      },
      {
        protect: deletionProtection,
        // Raised in one write with new node settings, the replicas would get the old user data.
        ignoreChanges: { abandoned: ["metadata", "spec"], awake: ["spec.replicas"], asleep: [] }[mode],
        dependsOn: after,
        customTimeouts: { delete: timeout },
      },
    );
  }

  private userDataWritten(name: string, pool: PoolPart, deployment: pulumi.CustomResource): Barrier {
    return this.cluster.barrier([deployment], async (api) => {
      const missing = await waitUntil(
        secondsOf(pool.readyTimeout),
        reported(deployment, () => checkUserData(api, machineDeploymentName(this.label, name), pool.minimum)),
      );
      if (!missing) return;
      throw failure(
        `shoots.${this.label}.workers.${pool.pool ?? name}: cannot grow: ${missing}\n${this.advice(`workers.${pool.pool ?? name}.readyTimeout`, OSM)}`,
        deployment,
      );
    });
  }

  private rolledOut(name: string, pool: PoolPart, deployment: pulumi.CustomResource, sized: Barrier): Barrier {
    const { expectReady } = this.args;
    const target = {
      name: machineDeploymentName(this.label, name),
      minimum: pool.minimum,
      maximum: maximumOf(pool),
      expectReady,
    };
    const resizing: Operation = {
      name: "resize-pool",
      subject: name,
      field: `workers.${pool.pool ?? name}`,
      does: !this.args.isNew && ((api) => describeResize(api, target)),
      run: async (api) => failOn(await waitUntil(API_SECONDS, () => resize(api, target))),
    };
    const bounded = isAutoscaled(pool) ? this.cluster.operation(this, resizing, sized) : sized;
    return this.cluster.barrier(bounded, async (api) => {
      const missing = await waitUntil(
        secondsOf(pool.readyTimeout),
        reported(deployment, () => checkRollout(api, target)),
      );
      if (!missing) return;
      throw failure(
        `shoots.${this.label}.workers.${pool.pool ?? name}: not rolled out: ${missing}\n${this.advice(`workers.${pool.pool ?? name}.readyTimeout`)}`,
        deployment,
      );
    });
  }

  private emptied(pools: Barrier): Barrier {
    const { isAPIUp, timeout, controlled } = this.args;
    const run = async (api: KubeApi) => {
      const silent = await waitUntil(API_SECONDS, () => api.ready().then(() => undefined));
      failOn(
        silent,
        (reason) =>
          `the API does not answer (${reason}); fix it, or leave the machines running with teardown.abandon: true`,
      );
      const names = Object.keys(this.args.pools).map((pool) => machineDeploymentName(this.label, pool));
      const left = await waitUntil(controlled ? secondsOf(timeout) : 0, reported(this, emptying(api, names)));
      const advice = controlled
        ? this.advice("teardown.timeout")
        : "Nothing can delete them until seed.previousSeedFenced is true.";
      failOn(left, (reason) => `${reason}\n${advice}`);
      const kept = keptInCloud(await readInside(api, ["volumes", "services"]));
      if (kept)
        await pulumi.log.warn(`shoots.${this.label}: the cloud keeps ${kept}, and bills them while it sleeps`, this);
    };
    const does = isAPIUp && "deletes every machine without a drain, and then stops the API";
    // Vital, as later runs take a stopped API to mean that the machines have gone.
    return this.cluster.operation(
      this,
      { name: "remove-machines", field: "hibernated", isVital: true, does, run },
      pools,
    );
  }

  private advice(timeoutField: string, controller = MACHINE_CONTROLLER): string {
    return (
      `See the log on the seed with: kubectl --namespace ${this.args.seedNamespace} logs deployment/${controller}\n` +
      `Fix the cause or raise ${timeoutField}, then run \`pulumi up\` again.`
    );
  }
}

/** Shows each new answer of a check as the resource's status. */
function reported(resource: pulumi.Resource, check: () => Promise<string | undefined>): typeof check {
  let shown: string | undefined;
  return async () => {
    const missing = await check();
    if (missing && missing !== shown) await pulumi.log.info(missing, resource, undefined, true);
    return (shown = missing);
  };
}
