import { API_SERVER, CONTROL_PLANE_ROLE } from "../../kubernetes/names";
import { EXPORTED, writeSeedRecord } from "../../records/seed";
import type { KubeApi } from "../../runtime/api";
import { mayRun, podsOf, waitForRollout, type Workload, type WorkloadRef } from "../../runtime/rollout";
import { failOn, waitUntil } from "../../runtime/wait";

/** Set in the same write that stops a workload, so that any later run knows to start it again. */
const REPLICAS = "seedbed.io/replicas-before-restore";
const STOP_SECONDS = 300;

export function isPaused(workload: Workload | undefined): boolean {
  return Boolean(workload?.metadata?.annotations?.[REPLICAS]);
}

/** Stops a shoot's workloads for a restore, and starts them again. */
export class ControlPlaneSwitch {
  constructor(
    private readonly seed: KubeApi,
    private readonly namespace: string,
    private readonly rolloutSeconds?: number,
  ) {}

  /** Stops everything that caches the shoot's objects, then etcd. */
  async stop(): Promise<void> {
    await this.stopClients();
    await this.stopAll("StatefulSet");
  }

  stopClients(): Promise<void> {
    return this.stopAll("Deployment");
  }

  /** No run starts them again, since the shoot may be served elsewhere by then. */
  async stopForExport(): Promise<void> {
    await this.markExported(true);
    await this.stopClients();
  }

  async undoExport(): Promise<void> {
    await this.markExported(false);
    await this.startClients();
  }

  async startEtcd(): Promise<void> {
    for (const workload of await this.stopped("StatefulSet")) await this.start("StatefulSet", workload);
  }

  /** The API server goes first, or the others would crash and back off. Its own step reports it if it fails. */
  async startClients(): Promise<void> {
    const stopped = await this.stopped("Deployment");
    const apiServer = stopped.find(({ metadata }) => metadata?.name === API_SERVER);
    const replicas = apiServer ? await this.start("Deployment", apiServer) : 0;
    if (apiServer && replicas > 0)
      await waitForRollout(this.seed, this.refOf("Deployment", apiServer), replicas, { seconds: this.rolloutSeconds });
    for (const workload of stopped) if (workload !== apiServer) await this.start("Deployment", workload);
  }

  private async markExported(isExported: boolean): Promise<void> {
    await writeSeedRecord(this.seed, this.namespace, { isExported });
    const metadata = { annotations: { [EXPORTED]: isExported ? "true" : null } };
    for (const workload of await this.list("Deployment"))
      await this.seed.patch("Deployment", this.refOf("Deployment", workload), { metadata });
  }

  private async stopAll(kind: WorkloadRef["kind"]): Promise<void> {
    const workloads = await this.list(kind);
    for (const workload of workloads) {
      const replicas = workload.spec?.replicas ?? 1;
      if (replicas > 0) await this.scale(kind, workload, 0, String(replicas));
    }
    const left = await waitUntil(STOP_SECONDS, async () => {
      const pods = (await Promise.all(workloads.map((workload) => podsOf(this.seed, workload)))).flat();
      const running = pods.find(mayRun);
      return (
        running && `pod ${running.metadata?.name} does not stop; if its node is dead, delete that Node from the seed`
      );
    });
    failOn(left);
  }

  private async start(kind: WorkloadRef["kind"], workload: Workload): Promise<number> {
    const replicas = Number(workload.metadata?.annotations?.[REPLICAS]);
    await this.scale(kind, workload, replicas, null);
    return replicas;
  }

  private async scale(
    kind: WorkloadRef["kind"],
    workload: Workload,
    replicas: number,
    before: string | null,
  ): Promise<void> {
    await this.seed.patch(kind, this.refOf(kind, workload), {
      metadata: { annotations: { [REPLICAS]: before } },
      spec: { replicas },
    });
  }

  private async stopped(kind: WorkloadRef["kind"]): Promise<Workload[]> {
    return (await this.list(kind)).filter(isPaused);
  }

  private list(kind: WorkloadRef["kind"]): Promise<Workload[]> {
    return this.seed.list(kind, { namespace: this.namespace, labels: CONTROL_PLANE_ROLE });
  }

  private refOf(kind: WorkloadRef["kind"], { metadata }: Workload): WorkloadRef {
    return { kind, namespace: this.namespace, name: metadata?.name ?? "" };
  }
}
