/** The snapshots that a run takes beside the scheduled ones. */
import * as pulumi from "@pulumi/pulumi";
import type { Intent } from "../../guards/intent";
import { finishedIntent } from "../../guards/observe";
import { type Hosting, rolloutSeconds } from "../../kubernetes/hosting";
import { API_SERVER, VERSION_LABEL } from "../../kubernetes/names";
import type { KubeApi } from "../../runtime/api";
import type { Operation } from "../../runtime/cluster";
import { sha256 } from "../../runtime/component";
import { BackupJobs, readCronJob, snapshotMark } from "./jobs";
import { isPending, readLedger } from "./ledger";
import { isEtcdRunning } from "./pause";

interface Occasion {
  readonly subject: string;
  /** Follows "takes a snapshot". Undefined if none is due. */
  why(seed: KubeApi): Promise<string | undefined>;
  /** What a failure means for the run, which it ends. Without it, a failure is a warning. */
  remedy?(seed: KubeApi): Promise<string | undefined>;
  /** An annotation for the CronJob, by which the occasion is known to be over. */
  readonly mark?: readonly [annotation: string, value: string];
}

const UPGRADE_REMEDY = "Fix the backups in a run of their own, or remove that block to upgrade without them";

export class Snapshots {
  /** This run takes the upgrade's snapshot before it changes anything. */
  private isTakenFirst = false;

  constructor(
    private readonly shoot: string,
    private readonly hosting: Hosting,
  ) {}

  /** A restore comes first, and takes its own snapshot of the data that it replaces. */
  beforeUpgrade(intent: Intent, restoreID?: string): Operation {
    return this.on({
      subject: "upgrade",
      why: async (seed) => {
        const restores =
          restoreID !== undefined && isPending(await readLedger(seed, this.hosting.namespace), restoreID);
        this.isTakenFirst = !restores && (await this.upgrades(seed, intent)) && (await this.isPossible(seed));
        return this.isTakenFirst ? "before the upgrade" : undefined;
      },
      remedy: async () => `this run has upgraded nothing. ${UPGRADE_REMEDY}`,
    });
  }

  /** Comes once etcd runs, for when it was down or asleep, was restored, or had no backups until this run. */
  beforeAPIUpgrade(intent: Intent): Operation {
    return this.on({
      subject: "upgrade-api",
      why: async (seed) =>
        !this.isTakenFirst && (await this.upgrades(seed, intent))
          ? "as soon as etcd runs, before the API servers are upgraded"
          : undefined,
      // etcd has its new version by now, and a failure that protects nothing must not keep a shoot from waking.
      remedy: async (seed) =>
        (await this.deployed(seed)).version === intent.version
          ? undefined
          : `the API servers are not upgraded. ${UPGRADE_REMEDY}`,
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

  private once(subject: "changed" | "first", cause: object | undefined, why: string): Operation {
    const [annotation, value] = [snapshotMark(subject), sha256(cause ?? {}).slice(0, 16)];
    const isDone = async (seed: KubeApi) =>
      (await readCronJob(seed, this.hosting.namespace))?.metadata?.annotations?.[annotation] === value;
    return this.on({
      subject,
      why: async (seed) => (!cause || (await isDone(seed)) ? undefined : why),
      mark: [annotation, value],
    });
  }

  /** A run that has to fix etcd, or that turns backups on, must not wait for one. */
  private async isPossible(seed: KubeApi): Promise<boolean> {
    const { namespace } = this.hosting;
    return (await isEtcdRunning(seed, namespace)) && Boolean(await readCronJob(seed, namespace));
  }

  private async upgrades(seed: KubeApi, intent: Intent): Promise<boolean> {
    const { version = intent.version, etcdVersion = intent.etcdVersion } = await this.deployed(seed);
    return version !== intent.version || etcdVersion !== intent.etcdVersion;
  }

  private async deployed(seed: KubeApi): Promise<Partial<Pick<Intent, "version" | "etcdVersion">>> {
    const { namespace } = this.hosting;
    const finished = await finishedIntent(seed, namespace);
    if (finished) return finished;
    // Someone may have deleted that record.
    const server = await seed.get("Deployment", { namespace, name: API_SERVER });
    return { version: server?.spec?.template.metadata?.labels?.[VERSION_LABEL] };
  }

  private on({ subject, why, remedy, mark }: Occasion): Operation {
    const { shoot, hosting } = this;
    const path = `shoots.${shoot}.etcd.backup`;
    return {
      shoot,
      subject,
      name: "snapshot",
      pending: async (seed) => (await why(seed))?.replace(/^/, "takes a snapshot "),
      async run(seed) {
        const jobs = new BackupJobs(seed, hosting.namespace, "up", rolloutSeconds(hosting));
        const outcome = await jobs.snapshot({ keepAll: true });
        if (outcome.problem !== undefined) {
          const failure = `${path}: no snapshot could be taken: ${outcome.problem}`;
          const advice = await remedy?.(seed);
          return advice ? `${failure}; ${advice}` : void (await pulumi.log.warn(failure));
        }
        await pulumi.log.info(`${path}: saved ${outcome.result.name ?? "a snapshot"}`);
        if (mark) await jobs.note(...mark);
        return undefined;
      },
    };
  }
}
