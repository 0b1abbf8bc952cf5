/** What can be wrong with a shoot's data while all of its pods are ready. */
import type { V1ConfigMap, V1CronJob } from "@kubernetes/client-node";
import { LOSS_REPORT } from "../../agent/settings";
import type { KubeApi } from "../../components/runtime/api";
import type { Workload } from "../../components/runtime/rollout";
import type { DeployedWorkload } from "../state";

/** A running pod keeps its files, so nothing else shows this until the pod is replaced and cannot start. */
export async function missingMounts(seed: KubeApi, workloads: readonly DeployedWorkload[]): Promise<string[]> {
  const users = new Map<string, { what: string; names: string[] }>();
  const collect = async ({ kind, namespace, name }: DeployedWorkload) => {
    const group = kind === "CronJob" ? "batch" : "apps";
    const found = await seed.get<Workload & V1CronJob>(
      `/apis/${group}/v1/namespaces/${namespace}/${kind.toLowerCase()}s/${name}`,
    );
    const pod = (found?.spec?.template ?? found?.spec?.jobTemplate?.spec?.template)?.spec;
    const variables = (pod?.containers ?? []).flatMap(({ env = [] }) =>
      env.map(({ valueFrom }) => valueFrom?.secretKeyRef),
    );
    const mounts = [
      ...(pod?.volumes ?? []).flatMap(({ secret, configMap }) => [
        { kind: "Secret", ...secret, name: secret?.secretName },
        { kind: "ConfigMap", ...configMap },
      ]),
      ...variables.map((reference) => ({ kind: "Secret", ...reference })),
    ];
    for (const mount of mounts.filter((candidate) => candidate.name && !candidate.optional)) {
      const path = `/api/v1/namespaces/${namespace}/${mount.kind.toLowerCase()}s/${mount.name}`;
      users.set(path, { what: `${mount.kind} ${mount.name}`, names: [...(users.get(path)?.names ?? []), name] });
    }
  };
  await Promise.all(workloads.map(collect));
  const problems = [...users].map(async ([path, { what, names }]) =>
    (await seed.get(path))
      ? []
      : [
          `${what} is missing from the seed, and ${[...new Set(names)].sort().join(", ")} cannot start again without it; run \`pulumi up --refresh\``,
        ],
  );
  return (await Promise.all(problems)).flat().sort();
}

/** Only a write tells, so this asks for one that can never succeed: etcd looks at its quota before it finds the name taken. */
export async function fullEtcd(shoot: KubeApi): Promise<string[]> {
  const answer = await shoot.send("POST", "/api/v1/namespaces", { metadata: { name: "kube-system" } }).catch(String);
  return /database space exceeded/.test(String(answer))
    ? ["etcd has reached its quota and refuses every write; raise etcd.quota and run `pulumi up`"]
    : [];
}

export async function reportedLoss(shoot: KubeApi): Promise<string | null> {
  const report = await shoot.get<V1ConfigMap>(`/api/v1/namespaces/kube-system/configmaps/${LOSS_REPORT}`);
  return report?.data?.message ?? null;
}

/** It stays a fault until a person has seen it. */
export function lossProblem(report: string): string {
  return (
    `data was lost: ${report}. Run \`pulumi up --refresh\`, and then acknowledge the loss in the shoot with ` +
    `\`kubectl --namespace kube-system delete configmap ${LOSS_REPORT}\``
  );
}
