import type { V1CronJob } from "@kubernetes/client-node";
import { etcdScript, FIELD_FUNCTION, lendShell, memberHost } from "../../kubernetes/etcd";
import { type Hosting, rolloutSeconds } from "../../kubernetes/hosting";
import type { Content, ControlPlanePod } from "../../kubernetes/pod";
import type { KubeApi } from "../../runtime/api";
import { runJob } from "../../runtime/job";
import { membersOf } from "./member";

export const DEFRAGMENT = "etcd-defragment";

/** On the CronJob, the quota that etcd last ran with. */
const QUOTA = "seedbed.io/quota-bytes";

/** A full etcd also refuses the write with which the API server starts a compaction, so the script compacts it then. */
export const DEFRAGMENT_SCRIPT = String.raw`
${FIELD_FUNCTION}
cluster() { etcdctl --endpoints="$ENDPOINT" --command-timeout=2m "$@"; }
revision_at() { etcdctl --endpoints="$1" --command-timeout=10s get health --write-out=fields | field Revision; }

alarms=$(cluster alarm list)
if echo "$alarms" | grep -q CORRUPT; then
  echo "etcd reports corrupt data, which defragmenting cannot mend: $alarms" >&2
  exit 1
fi
if [ -n "$alarms" ]; then
  answer=$(cluster compact --physical "$(revision_at "$ENDPOINT")" 2>&1) || echo "$answer" | grep -q 'has been compacted' || { echo "$answer" >&2; exit 1; }
fi
for member in $MEMBERS; do
  for other in $MEMBERS; do
    revision_at "$other" >/dev/null || { echo "$other is down, and pausing another member would cost the quorum" >&2; exit 1; }
  done
  etcdctl --endpoints="$member" --command-timeout=10m defrag
done
[ -z "$alarms" ] || cluster alarm disarm
`;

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
