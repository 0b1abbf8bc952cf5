import type { V1JobSpec, V1Pod } from "@kubernetes/client-node";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { type Hosting, rolloutSeconds } from "../kubernetes/hosting";
import { CONTROL_PLANE_ROLE } from "../kubernetes/names";
import { controlPlanePod, type ControlPlanePod } from "../kubernetes/pod";
import type { Ref } from "../kubernetes/resources";
import { ADMISSION_SECONDS, admissionRefusal } from "./admission";
import type { KubeApi } from "./api";
import { valueOf } from "./barrier";
import type { Component } from "./component";
import { stopwatch, troubleOf } from "./rollout";
import { failOn, Hopeless, waitUntil } from "./wait";

/** Ends a job that hangs, which would otherwise keep all later ones from starting. */
const DEADLINE_SECONDS = 3600;

export function jobSpec(hosting: Hosting, pod: ControlPlanePod, retries = 0): k8s.types.input.batch.v1.JobSpec {
  // A lone pod has nothing to be spread from.
  const spec = {
    restartPolicy: "Never",
    terminationGracePeriodSeconds: 5,
    topologySpreadConstraints: undefined,
    ...pod.spec,
  };
  return {
    backoffLimit: retries,
    activeDeadlineSeconds: DEADLINE_SECONDS,
    template: controlPlanePod(hosting, { ...pod, spec }),
  };
}

/** A control-plane CronJob. It runs in UTC, one job at a time, and not while the shoot sleeps. */
export function addCronJob(
  scope: Component,
  hosting: Hosting,
  { name, schedule, pod }: { name: string; schedule: string; pod: ControlPlanePod },
): k8s.batch.v1.CronJob {
  return scope.add(k8s.batch.v1.CronJob, {
    metadata: {
      name,
      namespace: scope.namespace,
      labels: { ...hosting.labels, ...pod.selector, ...CONTROL_PLANE_ROLE },
      annotations: hosting.annotations,
    },
    spec: {
      schedule,
      timeZone: "Etc/UTC",
      suspend: hosting.hibernated ?? false,
      concurrencyPolicy: "Forbid",
      startingDeadlineSeconds: 600,
      successfulJobsHistoryLimit: 1,
      failedJobsHistoryLimit: 1,
      jobTemplate: { spec: jobSpec(hosting, pod, 3) },
    },
  });
}

export interface JobOrder {
  readonly namespace: string;
  readonly name: string;
  readonly spec: V1JobSpec;
  /** How long its pod may go without a running container. */
  readonly startSeconds?: number;
  /** A Secret that the pod mounts, and that goes with the job. */
  readonly secret?: { readonly name: string; readonly files: Readonly<Record<string, string>> };
}

/** A job that runs once. Its waits fail with the end of its log, or why it did not start. */
export class Job {
  private readonly metadata: { namespace: string; name: string };
  private readonly startSeconds: number;

  constructor(
    private readonly api: KubeApi,
    private readonly order: JobOrder,
  ) {
    this.metadata = { namespace: order.namespace, name: order.name };
    this.startSeconds = order.startSeconds ?? rolloutSeconds();
  }

  /** Runs it to its end and removes it. Returns its termination message, or else its log's last line. */
  async run(meanwhile?: (pod: Ref) => Promise<void>): Promise<string> {
    try {
      await this.start();
      if (meanwhile) await meanwhile(await this.running());
      return await lastWords(this.api, await this.waitFor());
    } finally {
      await this.remove();
    }
  }

  async start(): Promise<void> {
    const { namespace, name, spec, secret } = this.order;
    // A killed run may have left one that still works on the same files.
    await this.remove();
    const lingering = await waitUntil(this.startSeconds, async () =>
      (await this.pod()) ? `the pod of an earlier ${name} has not stopped` : undefined,
    );
    failOn(lingering);
    const job = await this.api.create("Job", { metadata: this.metadata, spec: { ...spec, backoffLimit: 0 } });
    if (!secret) return;
    const ownerReferences = [{ apiVersion: "batch/v1", kind: "Job", name, uid: job.metadata?.uid ?? "" }];
    const metadata = { namespace, name: secret.name, ownerReferences };
    await this.api.create("Secret", { metadata, stringData: secret.files });
  }

  remove(): Promise<void> {
    return this.api.delete("Job", this.metadata, { propagationPolicy: "Background" });
  }

  /** Waits until its container runs. */
  async running(): Promise<Ref> {
    return (
      (await this.waitFor(({ status }) => Boolean(status?.containerStatuses?.[0]?.state?.running)))?.metadata ?? {}
    );
  }

  /** Waits until it has succeeded, or its pod passes the test, and returns that. */
  private async waitFor(isReached: (pod: V1Pod) => boolean = () => false): Promise<V1Pod | undefined> {
    const { namespace, name, spec } = this.order;
    let [lastRunning, pod] = [Date.now(), undefined as V1Pod | undefined];
    const lacksPodFor = stopwatch();
    const problem = await waitUntil(DEADLINE_SECONDS, async () => {
      const job = await this.api.get("Job", this.metadata);
      if (!job) throw new Hopeless(`job ${name} was deleted before it had finished`);
      pod = await this.pod();
      if (job.status?.succeeded || (pod && isReached(pod))) return undefined;
      const trouble = pod && troubleOf(pod);
      if (job.status?.failed)
        throw new Hopeless(trouble?.log || `job ${name} failed: ${trouble?.reason ?? "its pod was deleted"}`);
      const refusal =
        lacksPodFor(!pod) > ADMISSION_SECONDS && (await admissionRefusal(this.api, namespace, spec.template));
      if (refusal) throw new Hopeless(`job ${name} does not start: ${refusal}`);
      const containers = [...(pod?.status?.initContainerStatuses ?? []), ...(pod?.status?.containerStatuses ?? [])];
      if (containers.some(({ state }) => state?.running)) lastRunning = Date.now();
      if (Date.now() - lastRunning < this.startSeconds * 1000) return `job ${name} has not finished`;
      throw new Hopeless(
        `job ${name} does not start: ${trouble?.reason ?? `it has no pod; see \`kubectl --namespace ${namespace} events\``}`,
      );
    });
    failOn(problem);
    return pod;
  }

  private async pod(): Promise<V1Pod | undefined> {
    const { namespace, name } = this.order;
    return (await this.api.list("Pod", { namespace, labels: { "batch.kubernetes.io/job-name": name } }))[0];
  }
}

export function runJob(api: KubeApi, namespace: string, name: string, spec: V1JobSpec, startSeconds?: number) {
  return new Job(api, { namespace, name, spec, startSeconds }).run();
}

async function lastWords(api: KubeApi, pod: V1Pod | undefined): Promise<string> {
  if (!pod?.metadata) return "";
  const message = pod.status?.containerStatuses?.[0]?.state?.terminated?.message;
  // The runtime stores a long line as many, and `tailLines` counts those.
  const log = message ?? (await api.log(pod.metadata, { tailLines: 1000 }).catch(() => ""));
  return message ?? log.trimEnd().split("\n").at(-1) ?? "";
}

/** A job of a pod that no resource holds. */
export async function jobOf(hosting: Hosting, pod: ControlPlanePod): Promise<V1JobSpec> {
  return (await valueOf(pulumi.output(jobSpec(hosting, pod)))) as V1JobSpec;
}
