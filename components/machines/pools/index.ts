import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { secondsOf } from "../../kubernetes/units";
import type { KubeApi } from "../../runtime/api";
import { Component, sha256 } from "../../runtime/component";
import { allOf, type Barrier, valueOf } from "../../runtime/barrier";
import { failure } from "../../runtime/mode";
import { waitUntil } from "../../runtime/wait";
import type { PoolPart } from "../../spec/pools";
import { isAutoscaled, machineDeploymentName, maximumOf } from "../../spec/workers-fields";
import { MACHINE_API_VERSION, MACHINE_CONTROLLER, MACHINE_NAMESPACE, OSM } from "../names";
import { emptying, keptInCloud } from "./emptying";
import { type ControlPlaneHome, whileAwake } from "./hibernation";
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
  /** `empty` removes the machines; `frozen` leaves the MachineDeployments as they are. */
  readonly state: "running" | "empty" | "frozen";
  /** Whether machine-controller may run. If not, nothing waits for a rollout. */
  readonly controlled: boolean;
  /** False if the nodes cannot turn ready until the user adds a pod network. */
  readonly expectReady: boolean;
  readonly deletionProtection: boolean;
  /** How long machines may take to go. */
  readonly timeout: string;
  readonly seed: ControlPlaneHome;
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
    const running = args.state === "running";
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
    this.ready = args.state === "empty" ? this.emptied(pools) : running ? this.namingOldMachines(pools) : pools;
  }

  private checksumsOf({ operatingSystemProfile }: PoolPart) {
    const { state, userData, nodeSettings } = this.args;
    const own = pulumi.output(nodeSettings).apply((shared) => sha256([shared, operatingSystemProfile]));
    // Settings that change during a sleep are thus found changed on waking.
    return { [USER_DATA]: userData, [NODE_SETTINGS]: state === "running" ? own : "asleep" };
  }

  private settingsRetired(): Barrier {
    const entries = Object.entries(this.args.pools).map(
      ([name, pool]) => [machineDeploymentName(this.label, name), this.checksumsOf(pool)] as const,
    );
    const wanted = valueOf(pulumi.output(Object.fromEntries(entries)));
    return this.cluster.operation(
      this,
      {
        shoot: this.label,
        name: "rewrite-user-data",
        pending: async (api) => describeNewSettings(api, await wanted),
        run: async (api) => {
          const problem = await waitUntil(API_SECONDS, async () => retireSettings(api, (await wanted) ?? {}));
          return problem && `shoots.${this.label}.nodeSettings: the old user data cannot be withdrawn: ${problem}`;
        },
      },
      allOf(),
    );
  }

  private namingOldMachines(pools: Barrier): Barrier {
    return this.cluster.barrier(pools, async (api) => {
      const behind = await machinesBehind(api);
      if (behind) await pulumi.log.warn(`shoots.${this.label}.workers: ${behind}`, this);
    });
  }

  private addPool(name: string, pool: PoolPart, after: Barrier): pulumi.CustomResource {
    const { shared, state, deletionProtection, timeout } = this.args;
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
          labels: { ...selectorOf(name), ...(state === "empty" && HIBERNATED) },
          annotations,
        },
        spec: {
          replicas: state === "empty" ? 0 : pool.minimum,
          selector: { matchLabels: selectorOf(name) },
          strategy: { type: "RollingUpdate", rollingUpdate: { maxSurge, maxUnavailable } },
          template: machineTemplate(name, pool, shared),
        },
      },
      {
        protect: deletionProtection,
        // Raised in one write with new node settings, the replicas would get the old user data.
        ignoreChanges: { frozen: ["metadata", "spec"], running: ["spec.replicas"], empty: [] }[state],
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
    const bounded = !isAutoscaled(pool)
      ? sized
      : this.cluster.operation(
          this,
          {
            shoot: this.label,
            name: "resize-pool",
            subject: name,
            pending: (api) => describeResize(api, target),
            run: async (api) => {
              const problem = await waitUntil(API_SECONDS, () => resize(api, target));
              return problem && `shoots.${this.label}.workers.${pool.pool ?? name}: cannot be resized: ${problem}`;
            },
          },
          sized,
        );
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
    const { seed, timeout, controlled } = this.args;
    const problem = (message: string) => `shoots.${this.label}.hibernated: ${message}`;
    const run = async (api: KubeApi) => {
      const silent = await waitUntil(API_SECONDS, async () => void (await api.ready()));
      if (silent)
        return problem(
          `the API does not answer (${silent}); fix it, or leave the machines running with teardown.abandon: true`,
        );
      const names = Object.keys(this.args.pools).map((pool) => machineDeploymentName(this.label, pool));
      const left = await waitUntil(controlled ? secondsOf(timeout) : 0, reported(this, emptying(api, names)));
      const advice = controlled
        ? this.advice("teardown.timeout")
        : "Nothing can delete them until seed.previousSeedFenced is true.";
      if (left) return problem(`${left}\n${advice}`);
      const kept = await keptInCloud(api);
      if (kept)
        await pulumi.log.warn(`shoots.${this.label}: the cloud keeps ${kept}, and bills them while it sleeps`, this);
      return undefined;
    };
    const pending = whileAwake(seed, "deletes every machine without a drain, and then stops the API");
    const removed = this.cluster.operation(this, { shoot: this.label, name: "remove-machines", pending, run }, pools);
    // `--target` can leave the operation out, and later runs take a stopped API to mean that the machines have gone.
    return this.cluster.barrier(removed, async (api) => {
      if (!(await pending()) || (await api.list("Machine", { namespace: MACHINE_NAMESPACE })).length === 0) return;
      throw failure(problem("its machines still run; let a whole `pulumi up` remove them"), this);
    });
  }

  private advice(timeoutField: string, controller = MACHINE_CONTROLLER): string {
    return (
      `See the log on the seed with: kubectl --namespace ${this.args.seed.namespace} logs deployment/${controller}\n` +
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
