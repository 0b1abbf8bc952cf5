/** What etcd still holds under an old encryption key. The API cannot tell: it hides keys, and objects that it cannot serve. */
import type { V1JobSpec } from "@kubernetes/client-node";
import * as pulumi from "@pulumi/pulumi";
import { etcdScript, lendShell } from "../kubernetes/etcd";
import { type Hosting, rolloutSeconds } from "../kubernetes/hosting";
import type { ControlPlanePod } from "../kubernetes/pod";
import { readScript } from "../kubernetes/script";
import type { Rotation } from "../pki/rotation";
import type { KubeApi } from "../runtime/api";
import { valueOf } from "../runtime/barrier";
import { jobSpec, runJobForMessage } from "../runtime/job";

const JOB = "etcd-keys";

export const LEFTOVERS_SCRIPT = readScript("lifecycle/leftovers.sh");

/** `keys` are the first few, below /registry/. */
export type Leftovers = { readonly count: number; readonly keys: readonly string[] } | { readonly problem: string };

export async function findLeftovers(seed: KubeApi, hosting: Hosting, { generation }: Rotation): Promise<Leftovers> {
  const pod: ControlPlanePod = {
    selector: { app: JOB },
    priority: "gardener-system-200",
    network: ["to-dns", "to-etcd"],
    initContainers: [lendShell(hosting)],
    containers: [
      etcdScript(hosting, {
        name: JOB,
        script: LEFTOVERS_SCRIPT,
        values: { KEY: `key${generation}`, REPORT: "/dev/termination-log" },
        login: { secret: { name: "etcd", checksum: "" }, pair: "server" },
      }),
    ],
  };
  const spec = (await valueOf(pulumi.output(jobSpec(hosting, pod)))) as V1JobSpec;
  const { problem, message } = await runJobForMessage(seed, hosting.namespace, JOB, spec, rolloutSeconds(hosting));
  return problem === undefined ? parseLeftovers(message) : { problem };
}

export function parseLeftovers(report: string): Leftovers {
  const [, count, keys = ""] = /^leftovers (\d+)(.*)$/m.exec(report) ?? [];
  return count
    ? { count: Number(count), keys: keys.split(" ").filter(Boolean) }
    : { problem: `job ${JOB} gave no report` };
}

/** Why the phase cannot go on, if it cannot. */
export function objectionToLeftovers(found: Leftovers, phase: "activate" | "complete"): string | undefined {
  if ("problem" in found)
    return `the old key stays, as etcd could not be asked what it encrypts (${found.problem}); fix that and run \`pulumi up\` again`;
  const { count, keys } = found;
  if (count === 0) return undefined;
  const more = count > keys.length ? ` and ${count - keys.length} more` : "";
  const held = `the old key stays, as etcd still holds objects that only it decrypts: ${keys.join(", ")}${more}`;
  if (phase === "complete") return `${held}. Set phase: activate again and run \`pulumi up\`, which stores them again`;
  return [
    `${held}. The API could not store them again. Do what fits, then run \`pulumi up\`:`,
    "- If an object has outlived its namespace, `kubectl create namespace` that one again.",
    "- If it has outlived its CustomResourceDefinition, install that again.",
    "- Otherwise add its resource to kubeAPIServer.encryptedResources for one run.",
  ].join("\n");
}
