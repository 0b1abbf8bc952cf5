import type { V1PodTemplateSpec } from "@kubernetes/client-node";
import type { KubeApi } from "./api";
import { ApiError } from "./rest";

/** A controller has made its pods by then, unless they are refused. */
export const ADMISSION_SECONDS = 3;

/**
 * Why the cluster refuses a pod of this template right now: a quota, a limit range, Pod Security or an admission policy.
 * A controller's own report may be stale, as it retries ever more slowly, so the API server is asked with a dry run.
 * `claims` names the volumes that a StatefulSet would add.
 */
export async function admissionRefusal(
  api: KubeApi,
  namespace: string,
  { metadata, spec }: V1PodTemplateSpec,
  claims: readonly string[] = [],
): Promise<string | undefined> {
  const claimed = claims.map((name) => ({ name, persistentVolumeClaim: { claimName: name } }));
  const pod = {
    metadata: { ...metadata, namespace, name: "dry-run" },
    spec: { containers: [], ...spec, volumes: [...(spec?.volumes ?? []), ...claimed] },
  };
  try {
    await api.create("Pod", pod, { dryRun: "All" });
    return undefined;
  } catch (error) {
    const isVerdict = error instanceof ApiError && [400, 403, 422].includes(error.status);
    // The caller may lack a permission that the controller has, and a new quota has not counted its namespace yet.
    if (!isVerdict || /cannot create resource|status unknown for quota|serviceaccount.*not found/.test(error.message)) {
      return undefined;
    }
    return `the seed refuses its pods: ${error.message.replace(/^.*?: \d{3} (pods "dry-run" is forbidden: )?/, "")}`;
  }
}
