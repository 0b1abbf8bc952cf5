/** Runs the agent's tasks on the seed, as jobs that are made from a shoot's backup CronJob. */
import type { V1Container, V1CronJob, V1JobSpec } from "@kubernetes/client-node";
import { PLACES } from "../../../agent/settings";
import type { ResultOf, Task } from "../../../agent/tasks";
import { BACKUP, variables } from "../../kubernetes/etcd";
import { writeSeedRecord } from "../../records/seed";
import type { KubeApi } from "../../runtime/api";
import { runJob } from "../../runtime/job";

/** The Secret with the shoot's encryption keys. Only the tasks that need them are given them. */
export const KEYS_SECRET = `${BACKUP}-keys`;
export const KEYS_VARIABLE = {
  name: "ENCRYPTION_KEYS",
  valueFrom: { secretKeyRef: { name: KEYS_SECRET, key: "keys" } },
};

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
    readonly seed: KubeApi,
    private readonly namespace: string,
    private readonly owner: string,
    private readonly startSeconds?: number,
  ) {}

  /**
   * The CronJob's own job, which may date from format 1 and then gives no result. A run keeps all, or its repeats could
   * push out the snapshot from before its first try. `minor` is the data's, if the settings may already have another.
   */
  async snapshot({ keepAll = false, minor }: { keepAll?: boolean; minor?: number } = {}): Promise<
    Partial<ResultOf<"snapshot">>
  > {
    const { spec, container } = await this.template();
    container.env?.push(...variables({ KEEP_ALL: keepAll ? "true" : undefined, MINOR: minor }));
    const result = await this.run<ResultOf<"snapshot">>(`etcd-snapshot-${this.owner}`, spec);
    // The CronJob's status knows only those that were scheduled.
    await writeSeedRecord(this.seed, this.namespace, { lastSnapshot: new Date().toISOString() });
    return result;
  }

  async task<Name extends "list" | "check" | "verify" | "undo">(
    task: Name,
    values: Record<string, string | undefined> = {},
  ): Promise<ResultOf<Name>> {
    const { spec, container } = await this.agentTemplate();
    container.command = agentCommand(task);
    container.env?.push(...variables(values), ...(task === "list" || task === "undo" ? [] : [KEYS_VARIABLE]));
    return this.run(`etcd-${task}-${this.owner}`, spec);
  }

  async run<Result>(name: string, spec: V1JobSpec): Promise<Result> {
    const message = await runJob(this.seed, this.namespace, name, spec, this.startSeconds);
    return JSON.parse(message.startsWith("{") ? message : "{}") as Result;
  }

  /** Has the next run check the bucket again, and store what it lacks. */
  forgetCheck(): Promise<void> {
    return writeSeedRecord(this.seed, this.namespace, { bucketChecked: "" });
  }

  /** The CronJob's job, whose container has the agent's settings, its programs and the way to the bucket. */
  async agentTemplate(): Promise<{ spec: V1JobSpec; container: V1Container }> {
    const template = await this.template();
    if (template.container.command?.[0] !== "node")
      throw new Error("its backups date from an older Seedbed; run `pulumi up` first");
    return template;
  }

  private async template(): Promise<{ spec: V1JobSpec; container: V1Container }> {
    const spec = (await readCronJob(this.seed, this.namespace))?.spec?.jobTemplate.spec;
    const [container] = spec?.template.spec?.containers ?? [];
    if (!spec || !container) throw new Error(`the seed has no CronJob ${BACKUP}; run \`pulumi up --refresh\``);
    return { spec, container };
  }
}
