import { randomBytes } from "node:crypto";
import { ETCD_TLS } from "../../kubernetes/etcd";
import { API_SERVER, networkLabels } from "../../kubernetes/names";
import type { KubeApi } from "../../runtime/api";
import type { Job } from "../../runtime/job";
import { BackupJobs, KEYS_VARIABLE } from "../backup/jobs";
import { CopyPod, plainServer, programIn } from "./job";

/** A copy of what a shoot's bucket holds. It needs nothing of the shoot to be running. */
export async function copyFromBucket(seed: KubeApi, namespace: string, request: { task: string }): Promise<Job> {
  const name = `copy-${request.task}-${randomBytes(3).toString("hex")}`;
  const [{ spec, container }, deployment] = await Promise.all([
    new BackupJobs(seed, namespace, name).agentTemplate(),
    seed.get("Deployment", { namespace, name: API_SERVER }),
  ]);
  if (!deployment) throw new Error(`the seed has no Deployment ${API_SERVER}; run \`pulumi up --refresh\``);

  // It gets neither the credential for the live etcd nor the way there.
  container.volumeMounts = container.volumeMounts?.filter(({ mountPath }) => mountPath !== ETCD_TLS);
  for (const label of Object.keys(networkLabels("to-etcd"))) delete spec.template.metadata?.labels?.[label];
  container.env?.push(KEYS_VARIABLE);

  const pod = new CopyPod(spec);
  return pod.job(seed, { namespace, name }, { request, apiServer: pod.lend(plainServer(programIn(deployment))) });
}
