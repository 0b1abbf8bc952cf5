/** Runs the agent's tasks on the seed, as jobs that are made from a shoot's backup CronJob. */
import type { V1CronJob, V1JobSpec } from "@kubernetes/client-node";
import { PLACES } from "../../../agent/settings";
import type { ResultOf, Task } from "../../../agent/tasks";
import { BACKUP, variables } from "../../kubernetes/etcd";
import type { KubeApi } from "../../runtime/api";
import { runJobForMessage } from "../../runtime/job";

/** The Secret with the shoot's encryption keys. Only the tasks that need them are given them. */
export const KEYS_SECRET = `${BACKUP}-keys`;
export const KEYS_VARIABLE = {
  name: "ENCRYPTION_KEYS",
  valueFrom: { secretKeyRef: { name: KEYS_SECRET, key: "keys" } },
};

/** On the CronJob, whose status knows only the snapshots that were scheduled. */
export const LAST_SNAPSHOT = "seedbed.io/last-snapshot";

/** On the CronJob, a checksum of what the last check of the bucket that passed was made with. */
export const CHECKED = "seedbed.io/bucket-checked";

/** On the CronJob, a checksum of the occasion on which a run has taken its snapshot. */
export const snapshotMark = (subject: "changed" | "first") => `seedbed.io/snapshot-${subject}`;

export type Outcome<Result> = { readonly problem: string } | { readonly problem?: undefined; readonly result: Result };

export function agentCommand(task: Task): string[] {
  // V8 would let its young generation grow to many times what the agent needs.
  return ["node", "--max-semi-space-size=2", `${PLACES.program}/agent.js`, task];
}

export function readCronJob(seed: KubeApi, namespace: string): Promise<V1CronJob | undefined> {
  return seed.get("CronJob", { namespace, name: BACKUP });
}

export class BackupJobs {
  /** A job replaces an earlier one of the same name, which `owner` ends. */
  constructor(
    private readonly seed: KubeApi,
    private readonly namespace: string,
    private readonly owner: string,
    private readonly startSeconds?: number,
  ) {}

  /**
   * The CronJob's own job, which may date from format 1 and then gives no result. A run keeps all, or its repeats could
   * push out the snapshot from before its first try.
   */
  async snapshot({ keepAll = false } = {}): Promise<Outcome<Partial<ResultOf<"snapshot">>>> {
    const outcome = await this.fromCronJob<ResultOf<"snapshot">>("snapshot", ({ template }) => {
      if (keepAll) template.spec?.containers[0]?.env?.push({ name: "KEEP_ALL", value: "true" });
      return undefined;
    });
    if (outcome.problem === undefined) await this.note(LAST_SNAPSHOT, new Date().toISOString().replace(/\.\d+/, ""));
    return outcome;
  }

  task<Name extends "list" | "check" | "verify" | "undo">(
    task: Name,
    values: Record<string, string | undefined> = {},
  ): Promise<Outcome<ResultOf<Name>>> {
    return this.fromCronJob(task, ({ template }) => {
      const [container] = template.spec?.containers ?? [];
      if (container?.command?.[0] !== "node") return "its backups date from an older Seedbed; run `pulumi up` first";
      container.command = agentCommand(task);
      container.env?.push(...variables(values), ...(task === "list" || task === "undo" ? [] : [KEYS_VARIABLE]));
      return undefined;
    });
  }

  async run<Result>(name: string, spec: V1JobSpec): Promise<Outcome<Result>> {
    const { problem, message } = await runJobForMessage(this.seed, this.namespace, name, spec, this.startSeconds);
    return problem === undefined
      ? { result: JSON.parse(message.startsWith("{") ? message : "{}") as Result }
      : { problem };
  }

  /** The annotations of the CronJob are the memory of what has been done, and share its fate. */
  async note(annotation: string, value: string): Promise<void> {
    await this.seed.patch(
      "CronJob",
      { namespace: this.namespace, name: BACKUP },
      { metadata: { annotations: { [annotation]: value } } },
    );
  }

  private async fromCronJob<Result>(
    task: Task,
    adapt: (spec: V1JobSpec) => string | undefined,
  ): Promise<Outcome<Result>> {
    const spec = (await readCronJob(this.seed, this.namespace))?.spec?.jobTemplate.spec;
    if (!spec) return { problem: `the seed has no CronJob ${BACKUP}; run \`pulumi up --refresh\`` };
    const problem = adapt(spec);
    return problem ? { problem } : this.run(`etcd-${task}-${this.owner}`, spec);
  }
}
