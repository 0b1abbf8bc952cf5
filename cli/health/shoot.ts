import { isDeepStrictEqual } from "node:util";
import { volumeProblems } from "../../components/control-plane/etcd/disks";
import { lossNotice } from "../../components/control-plane/etcd/loss";
import { nodesToRejoin, TRUST } from "../../components/guards/old-nodes";
import { olderNodes, outOfSkew } from "../../components/guards/skew";
import { objectionsToRevision } from "../../components/guards/stale-state";
import { isAsleepAt, nextChange } from "../../components/kubernetes/schedules";
import { machinesBehind } from "../../components/machines/pools/node-settings";
import { minorOf } from "../../components/kubernetes/versions";
import { binariesOf, type Intent } from "../../components/records/intent";
import { readSeedRecord } from "../../components/records/seed";
import { KubeApi } from "../../components/runtime/api";
import { readInside } from "../../components/runtime/inside";
import { isReady } from "../../components/runtime/rollout";
import { type PassRecord, readPassRecord } from "../reconcile/record";
import { settingsOf } from "../deployed";
import type { DeployedShoot, DeployedWorkload } from "../state";
import { askBackups } from "./backups";
import { componentHealth, type ComponentHealth } from "./components";
import { fullEtcd, lossProblem, missingObjects, reportedLoss } from "./data";
import type { NextMinor } from "./upgrade";
import { faultOnTheWay } from "./way";

export interface ShootHealth {
  readonly name: string;
  readonly namespace: string;
  /** `unknown` when the seed did not answer. */
  readonly state: "healthy" | "hibernated" | "unhealthy" | "unknown";
  /** That of the last run that finished, and the one that the last run asked for. */
  readonly version: { readonly running: string | null; readonly wanted: string; readonly emulated?: string };
  /** Only if it was asked for, and the shoot answers. */
  readonly nextMinor?: NextMinor;
  /** Likewise: what is likely to make its API slow. */
  readonly slow?: readonly string[];
  /** By `deletionProtection`. */
  readonly isProtected?: boolean;
  readonly endpoint: string | null;
  readonly components: readonly ComponentHealth[];
  /** Null when the shoot's API was not asked, or did not answer. */
  readonly nodes: { readonly ready: number; readonly total: number } | null;
  readonly nextExpiry: { readonly certificate: string; readonly at: string } | null;
  /** Null when backups are not configured. */
  readonly backup: { readonly last: string | null } | null;
  /** What etcd has said of a loss from which it restored itself, until a person clears it. */
  readonly dataLoss: string | null;
  readonly rotations: readonly { readonly key: string; readonly generation: number; readonly phase: string }[];
  /** What its schedules ask for next, which the first run after that carries out. */
  readonly nextChange: { readonly hibernated: boolean; readonly at: string } | null;
  /** Null if `seedbed reconcile` has never run it. */
  readonly reconciled: Pick<PassRecord, "lastSuccess" | "note"> | null;
  /** What waits for a person, and is no fault. */
  readonly next: readonly string[];
  /** What is wrong, beside the components. */
  readonly problems: readonly string[];
}

export type Connect = typeof KubeApi.connect;

export async function shootHealth(
  shoot: DeployedShoot,
  now = new Date(),
  connect: Connect = KubeApi.connect,
): Promise<ShootHealth> {
  const { name, namespace, intent } = shoot;
  const [seed, inside] = await Promise.all([askSeed(shoot, now, connect), askShoot(shoot, connect)]);
  const [nextExpiry] = Object.entries(shoot.certificateExpiry)
    .map(([certificate, at]) => ({ certificate, at }))
    .sort((a, b) => a.at.localeCompare(b.at));
  const expired = nextExpiry && new Date(nextExpiry.at) <= now && intent.mode === "awake";
  const components = [...(seed.components ?? []), ...(inside.components ?? [])];
  const problems = [
    ...(inside.dataLoss ? [lossProblem(inside.dataLoss)] : []),
    ...seed.problems,
    ...inside.problems,
    ...(expired ? [`certificate ${nextExpiry.certificate} has expired; run \`pulumi up\` to renew it`] : []),
  ];
  const isSound = problems.length === 0 && components.every(({ healthy }) => healthy);
  return {
    name,
    namespace,
    state: seed.isSilent ? "unknown" : !isSound ? "unhealthy" : intent.mode !== "awake" ? "hibernated" : "healthy",
    version: {
      running: seed.finished ? binariesOf(seed.finished) : null,
      wanted: binariesOf(intent),
      emulated: intent.binaries && `1.${minorOf(intent.version)}`,
    },
    isProtected: settingsOf(shoot)?.spec.deletionProtection,
    endpoint: inside.endpoint ?? null,
    components,
    nodes: inside.nodes ?? null,
    nextExpiry: nextExpiry ?? null,
    backup: seed.backup ?? null,
    dataLoss: inside.dataLoss ?? null,
    rotations: Object.entries(intent.rotation)
      .map(([key, rotation]) => ({ key, ...rotation }))
      .filter(({ phase }) => phase !== "complete"),
    nextChange: nextChangeOf(intent, now),
    reconciled: seed.reconciled ?? null,
    next: [...(inside.next ?? []), ...(seed.next ?? [])],
    problems,
  };
}

function nextChangeOf({ schedules, mode }: Intent, now: Date): ShootHealth["nextChange"] {
  if (!schedules) return null;
  const hibernated = mode !== "awake";
  const isOverdue = isAsleepAt(schedules, now) !== hibernated;
  const next = isOverdue ? { hibernated: !hibernated, at: now } : nextChange(schedules, now);
  return next ? { ...next, at: next.at.toISOString() } : null;
}

interface Findings extends Partial<
  Pick<ShootHealth, "components" | "reconciled" | "backup" | "nodes" | "endpoint" | "dataLoss" | "next">
> {
  readonly problems: readonly string[];
  readonly finished?: Intent;
  readonly isSilent?: boolean;
}

const UNFINISHED = "the last `pulumi up` has not finished; wait for it, or run it again";

function running({ workloads }: DeployedShoot, cluster: DeployedWorkload["cluster"]): DeployedWorkload[] {
  return workloads.filter((workload) => workload.cluster === cluster).sort((a, b) => a.name.localeCompare(b.name));
}

async function askSeed(shoot: DeployedShoot, now: Date, connect: Connect): Promise<Findings> {
  if (!shoot.seed) return { problems: [UNFINISHED] };
  try {
    const api = await connect(shoot.seed);
    const { finished, revision, lastSnapshot } = await readSeedRecord(api, shoot.namespace);
    const [components, backup, missing, loss, volumes, pass] = await Promise.all([
      Promise.all(running(shoot, "seed").map((workload) => componentHealth(api, workload))),
      shoot.intent.backups
        ? askBackups(api, shoot.namespace, shoot.intent.mode !== "awake", now, lastSnapshot)
        : { problems: [] },
      missingObjects(api, shoot.objects),
      lossNotice(api, shoot.namespace),
      volumeProblems(api, shoot.namespace),
      // Only a seed that runs `reconcile` need allow this.
      readPassRecord(api, shoot.namespace).catch(() => undefined),
    ]);
    const isFinished =
      finished &&
      revision === shoot.revision &&
      Object.entries(finished).every(([key, value]) => isDeepStrictEqual(value, shoot.intent[key as keyof Intent]));
    const stale = objectionsToRevision(shoot.name, shoot.namespace, revision, shoot.revision);
    const ofState = isFinished || stale.length > 0 ? stale : [UNFINISHED];
    return {
      ...backup,
      finished,
      components,
      reconciled: pass && { lastSuccess: pass.lastSuccess, note: pass.note },
      next: volumes.notes,
      problems: [...volumes.problems, ...ofState, ...backup.problems, ...missing, ...(loss ? [loss] : [])],
    };
  } catch (error) {
    return {
      isSilent: true,
      problems: [
        `the seed does not answer (${(error as Error).message}); check that kubectl reaches it with seed.kubeconfig`,
      ],
    };
  }
}

async function askShoot(shoot: DeployedShoot, connect: Connect): Promise<Findings> {
  if (!shoot.kubeconfig) return { problems: [] };
  const api = await connect({ kubeconfig: shoot.kubeconfig });
  const endpoint = api.server;
  if (shoot.intent.mode !== "awake") return { endpoint, problems: [] };
  try {
    const nodes = await api.list("Node");
    const down = nodes.filter((node) => !isReady(node));
    const [unsupported, older] = [outOfSkew, olderNodes].map((find) => find(nodes, shoot.intent.version));
    // With no node, every addon waits, and that is no fault.
    const components = await Promise.all(
      (nodes.length > 0 ? running(shoot, "shoot") : []).map((workload) => componentHealth(api, workload)),
    );
    const problems = [
      ...down.map(
        ({ metadata }) =>
          `node ${metadata?.name} is not ready; see \`kubectl describe node ${metadata?.name}\` in the shoot`,
      ),
      ...(unsupported
        ? [
            `Kubernetes does not support ${unsupported} beside ${shoot.intent.version}; bring those nodes to that version`,
          ]
        : []),
      ...(nodes.length === 0 ? await missingMachines(api) : []),
      ...(await fullEtcd(api)),
    ];
    const rejoin =
      shoot.intent.rotation.authorities.phase === "prepare" ? nodesToRejoin(await readInside(api, TRUST)) : undefined;
    return {
      endpoint,
      components,
      next: [
        rejoin,
        older ? `these nodes are on an older minor: ${older}` : undefined,
        await machinesBehind(api),
      ].filter((step) => step !== undefined),
      dataLoss: await reportedLoss(api),
      nodes: { ready: nodes.length - down.length, total: nodes.length },
      problems,
    };
  } catch (error) {
    const follow = async () => shoot.seed && faultOnTheWay(shoot, await connect(shoot.seed), endpoint);
    const fault =
      (await follow().catch(() => undefined)) ?? "the seed shows no fault on the way to it; check the way from here";
    return { endpoint, problems: [`the API at ${endpoint} does not answer (${(error as Error).message})\n${fault}`] };
  }
}

async function missingMachines(api: KubeApi): Promise<string[]> {
  const pools = await api.list("MachineDeployment");
  const wanted = pools.reduce((sum, { spec }) => sum + (spec.replicas ?? 0), 0);
  return wanted === 0
    ? []
    : [
        `none of its ${wanted} machines has joined; see \`kubectl --namespace kube-system describe machines\` in the shoot`,
      ];
}
