import type { V1CronJob } from "@kubernetes/client-node";
import { etcdScript, lendShell, memberHost } from "../../kubernetes/etcd";
import { type Hosting, rolloutSeconds } from "../../kubernetes/hosting";
import type { Content, ControlPlanePod } from "../../kubernetes/pod";
import { readScript } from "../../kubernetes/script";
import type { KubeApi } from "../../runtime/api";
import { runJob } from "../../runtime/job";
import { membersOf } from "./member";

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
        values: { MEMBERS: members.join(" ") },
        login: { secret, pair: "server" },
      }),
    ],
  };
}

const cronJobPath = (namespace: string) => `/apis/batch/v1/namespaces/${namespace}/cronjobs/${DEFRAGMENT}`;
const quotaOn = (cronJob: V1CronJob | undefined) => Number(cronJob?.metadata?.annotations?.[QUOTA]);

export async function describeQuotaChange(
  seed: KubeApi,
  namespace: string,
  quotaBytes: number,
): Promise<string | undefined> {
  const before = quotaOn(await seed.get<V1CronJob>(cronJobPath(namespace)));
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
  const path = cronJobPath(hosting.namespace);
  const cronJob = await seed.get<V1CronJob>(path);
  const job = cronJob?.spec?.jobTemplate.spec;
  if (!job) return undefined;
  const hasGrown = quotaOn(cronJob) < quotaBytes;
  const problem = hasGrown
    ? await runJob(seed, hosting.namespace, `${DEFRAGMENT}-quota`, job, rolloutSeconds(hosting))
    : undefined;
  if (!problem) await seed.send("PATCH", path, { metadata: { annotations: { [QUOTA]: String(quotaBytes) } } });
  return problem;
}
