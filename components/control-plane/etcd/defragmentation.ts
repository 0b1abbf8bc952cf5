import type { V1CronJob } from "@kubernetes/client-node";
import * as pulumi from "@pulumi/pulumi";
import { etcdScript, lendShell, memberHost } from "../../kubernetes/etcd";
import { type Hosting, rolloutSeconds } from "../../kubernetes/hosting";
import type { Content, ControlPlanePod } from "../../kubernetes/pod";
import { readScript } from "../../kubernetes/script";
import { type KubeApi, unlessGone } from "../../runtime/api";
import type { Operation } from "../../runtime/cluster";
import { runJob, runJobForMessage } from "../../runtime/job";
import { FOUNDED } from "./loss";
import { DEFRAGMENT_SECONDS, membersOf } from "./member";

export const DEFRAGMENT = "etcd-defragment";

/** On the CronJob, the quota that etcd last ran with. */
const QUOTA = "seedbed.io/quota-bytes";

export const DEFRAGMENT_SCRIPT = readScript("control-plane/etcd/defragment.sh");

export function defragmentationPod(hosting: Hosting, secret: Content): ControlPlanePod {
  const members = membersOf(hosting).map((member) => `https://${memberHost(member, hosting.namespace)}:2379`);
  return {
    selector: { app: DEFRAGMENT },
    priority: "gardener-system-200",
    network: ["to-dns", "to-etcd"],
    initContainers: [lendShell(hosting)],
    containers: [
      etcdScript(hosting, {
        name: DEFRAGMENT,
        script: DEFRAGMENT_SCRIPT,
        values: { MEMBERS: members.join(" "), DEFRAGMENT_SECONDS },
        login: { secret, pair: "server" },
      }),
    ],
  };
}

const readCronJob = (seed: KubeApi, namespace: string) => seed.get("CronJob", { namespace, name: DEFRAGMENT });
const quotaOn = (cronJob: V1CronJob | undefined) => Number(cronJob?.metadata?.annotations?.[QUOTA]);

export async function describeQuotaChange(
  seed: KubeApi,
  namespace: string,
  quotaBytes: number,
): Promise<string | undefined> {
  const before = quotaOn(await readCronJob(seed, namespace));
  if (before === quotaBytes) return undefined;
  return before < quotaBytes
    ? "defragments etcd, one member at a time, and clears its alarm if it was full"
    : "notes etcd's quota on the seed";
}

/** An etcd that was full stays read-only under a larger quota until its alarm is cleared. Returns what went wrong. */
export async function clearAlarmIfQuotaGrew(
  seed: KubeApi,
  hosting: Hosting,
  quotaBytes: number,
): Promise<string | undefined> {
  const cronJob = await readCronJob(seed, hosting.namespace);
  const job = cronJob?.spec?.jobTemplate.spec;
  if (!job) return undefined;
  const hasGrown = quotaOn(cronJob) < quotaBytes;
  const problem = hasGrown
    ? await runJob(seed, hosting.namespace, `${DEFRAGMENT}-quota`, job, rolloutSeconds(hosting))
    : undefined;
  if (!problem)
    await seed.patch(
      "CronJob",
      { namespace: hosting.namespace, name: DEFRAGMENT },
      { metadata: { annotations: { [QUOTA]: String(quotaBytes) } } },
    );
  return problem;
}

/**
 * No schedule runs while a shoot sleeps, and with the API servers stopped nobody waits. The witness sleeps too, so the
 * revision that the job prints is noted for the members' next start. A failure keeps no shoot awake.
 */
export function defragmentingBeforeSleep(shoot: string, hosting: Hosting): Operation {
  const { namespace } = hosting;
  const jobOf = async (seed: KubeApi) => (await readCronJob(seed, namespace))?.spec?.jobTemplate.spec;
  return {
    shoot,
    name: "defragment",
    async pending(seed) {
      const etcd = await seed.get("StatefulSet", { namespace, name: "etcd" });
      const isUp = etcd?.spec?.replicas && etcd.status?.readyReplicas === etcd.spec.replicas;
      return isUp && (await jobOf(seed)) ? "defragments etcd before it stops" : undefined;
    },
    async run(seed) {
      const job = await jobOf(seed);
      if (!job) return undefined;
      const name = `${DEFRAGMENT}-sleep`;
      const { problem, message } = await runJobForMessage(seed, namespace, name, job, rolloutSeconds(hosting));
      if (problem) await pulumi.log.warn(`shoots.${shoot}.etcd.defragmentation: failed before sleep: ${problem}`);
      const revision = message.trim();
      if (/^\d+$/.test(revision))
        await seed.patch("ConfigMap", { namespace, name: FOUNDED }, { data: { revision } }).catch(unlessGone);
      return undefined;
    },
  };
}
