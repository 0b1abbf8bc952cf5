/** The snapshots that a run takes beside the scheduled ones. */
import * as pulumi from "@pulumi/pulumi";
import type { Intent } from "../../guards/intent";
import { finishedIntent } from "../../guards/past-runs";
import { type Hosting, rolloutSeconds } from "../../kubernetes/hosting";
import type { KubeApi } from "../../runtime/api";
import type { Operation } from "../../runtime/cluster";
import { sha256 } from "../../runtime/component";
import { type Workload, workloadPath } from "../../runtime/rollout";
import { BackupJobs, readCronJob } from "./jobs";

interface Occasion {
  readonly subject: string;
  /** Follows "takes a snapshot". Undefined if none is due. */
  why(seed: KubeApi): Promise<string | undefined>;
  /** What a failure means for the run, which it ends. Without it, a failure is a warning. */
  readonly remedy?: string;
  /** An annotation for the CronJob, by which the occasion is known to be over. */
  readonly mark?: readonly [annotation: string, value: string];
}

export class Snapshots {
  constructor(
    private readonly shoot: string,
    private readonly hosting: Hosting,
  ) {}

  beforeUpgrade({ version, etcdVersion }: Intent): Operation {
    return this.on({
      subject: "upgrade",
      why: async (seed) => {
        const finished = await finishedIntent(seed, this.hosting.namespace);
        const upgrades = finished && (finished.version !== version || finished.etcdVersion !== etcdVersion);
        return upgrades && (await this.isPossible(seed)) ? "before the upgrade" : undefined;
      },
      remedy:
        "this run has upgraded nothing. Mend the backups in a run of their own, or remove that block to upgrade without them",
    });
  }

  /** The volumes keep the data, so a bucket that is away keeps no shoot awake. */
  beforeSleep(): Operation {
    const why = async (seed: KubeApi) => ((await this.isPossible(seed)) ? "before etcd stops" : undefined);
    return this.on({ subject: "sleep", why });
  }

  /** So that a member that restores itself never finds only data from before a restore, or under a retired key. */
  afterChange(change: Record<string, unknown>): Operation {
    const isSet = Object.values(change).some((value) => value !== undefined);
    return this.once("changed", isSet ? change : undefined, "of the data as this run leaves it");
  }

  /** Comes when all else is deployed, and protects the shoot until the first scheduled one. */
  first(place: object): Operation {
    return this.once("first", place, "as the first in this bucket");
  }

  private once(subject: string, cause: object | undefined, why: string): Operation {
    const [annotation, value] = [`seedbed.io/snapshot-${subject}`, sha256(cause ?? {}).slice(0, 16)];
    const isDone = async (seed: KubeApi) =>
      (await readCronJob(seed, this.hosting.namespace))?.metadata?.annotations?.[annotation] === value;
    return this.on({
      subject,
      why: async (seed) => (!cause || (await isDone(seed)) ? undefined : why),
      mark: [annotation, value],
    });
  }

  /** A run that has to mend etcd, or that turns backups on, must not wait for one. */
  private async isPossible(seed: KubeApi): Promise<boolean> {
    const { namespace } = this.hosting;
    const etcd = await seed.get<Workload>(workloadPath({ kind: "StatefulSet", namespace, name: "etcd" }));
    return Boolean(etcd?.status?.readyReplicas && (await readCronJob(seed, namespace)));
  }

  private on({ subject, why, remedy, mark }: Occasion): Operation {
    const { shoot, hosting } = this;
    const path = `shoots.${shoot}.etcd.backup`;
    return {
      ...{ shoot, subject, name: "snapshot" },
      pending: async (seed) => (await why(seed))?.replace(/^/, "takes a snapshot "),
      async run(seed) {
        const jobs = new BackupJobs(seed, hosting.namespace, "up", rolloutSeconds(hosting));
        const outcome = await jobs.snapshot({ keepAll: true });
        if (outcome.problem !== undefined) {
          const failure = `${path}: no snapshot could be taken: ${outcome.problem}`;
          return remedy ? `${failure}; ${remedy}` : void (await pulumi.log.warn(failure));
        }
        await pulumi.log.info(`${path}: saved ${outcome.result.name ?? "a snapshot"}`);
        if (mark) await jobs.note(...mark);
        return undefined;
      },
    };
  }
}
