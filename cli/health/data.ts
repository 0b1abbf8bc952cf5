/** What can be wrong with a shoot's data while all of its pods are ready. */
import { LOSS_REPORT } from "../../agent/settings";
import type { Ref } from "../../components/kubernetes/resources";
import type { KubeApi } from "../../components/runtime/api";
import type { DeployedWorkload } from "../state";

/** A running pod keeps its files, so nothing else shows this until the pod is replaced and cannot start. */
export async function missingMounts(seed: KubeApi, workloads: readonly DeployedWorkload[]): Promise<string[]> {
  const users = new Map<string, { kind: "Secret" | "ConfigMap"; ref: Ref; names: string[] }>();
  const collect = async ({ kind, namespace, name }: DeployedWorkload) => {
    const spec = (await seed.get(kind, { namespace, name }))?.spec;
    const pod = (spec && "jobTemplate" in spec ? spec.jobTemplate.spec : spec)?.template?.spec;
    const variables = (pod?.containers ?? []).flatMap(({ env = [] }) =>
      env.map(({ valueFrom }) => valueFrom?.secretKeyRef),
    );
    const mounts = [
      ...(pod?.volumes ?? []).flatMap(({ secret, configMap }) => [
        { kind: "Secret" as const, ...secret, name: secret?.secretName },
        { kind: "ConfigMap" as const, ...configMap },
      ]),
      ...variables.map((reference) => ({ kind: "Secret" as const, ...reference })),
    ];
    for (const mount of mounts.filter((candidate) => candidate.name && !candidate.optional)) {
      const what = `${mount.kind} ${mount.name}`;
      const names = [...(users.get(what)?.names ?? []), name];
      users.set(what, { kind: mount.kind, ref: { namespace, name: mount.name }, names });
    }
  };
  await Promise.all(workloads.map(collect));
  const problems = [...users].map(async ([what, { kind, ref, names }]) =>
    (await seed.get(kind, ref))
      ? []
      : [
          `${what} is missing from the seed, and ${[...new Set(names)].sort().join(", ")} cannot start again without it; run \`pulumi up --refresh\``,
        ],
  );
  return (await Promise.all(problems)).flat().sort();
}

/** Only a write tells, so this asks for one that can never succeed: etcd looks at its quota before it finds the name taken. */
export async function fullEtcd(shoot: KubeApi): Promise<string[]> {
  const answer = await shoot.create("Namespace", { metadata: { name: "kube-system" } }).catch(String);
  return /database space exceeded/.test(String(answer))
    ? ["etcd has reached its quota and refuses every write; raise etcd.quota and run `pulumi up`"]
    : [];
}

export async function reportedLoss(shoot: KubeApi): Promise<string | null> {
  const report = await shoot.get("ConfigMap", { namespace: "kube-system", name: LOSS_REPORT });
  return report?.data?.message ?? null;
}

/** It stays a fault until a person has seen it. */
export function lossProblem(report: string): string {
  return (
    `data was lost: ${report}. Run \`pulumi up --refresh\`, and then acknowledge the loss in the shoot with ` +
    `\`kubectl --namespace kube-system delete configmap ${LOSS_REPORT}\``
  );
}
