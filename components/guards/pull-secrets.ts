import * as pulumi from "@pulumi/pulumi";
import type { Cluster } from "../runtime/cluster";
import type { Barrier } from "../runtime/barrier";
import { failure, placeholder } from "../runtime/mode";
import type { SeedSpec } from "../spec/seed";

/** The content of each of `seed.imagePullSecrets`. Fails if one is missing. */
export function readPullSecrets(
  seed: Cluster,
  { namespace, imagePullSecrets }: SeedSpec,
  after: Barrier,
): Record<string, pulumi.Output<string>> {
  const read = (name: string) =>
    seed.read(
      async (api) => {
        const secret = await api.get("Secret", { namespace, name });
        const content = secret?.data?.[".dockerconfigjson"];
        if (content) return Buffer.from(content, "base64").toString();
        throw failure(
          `seed.imagePullSecrets: the seed has no registry Secret "${name}" in namespace ${namespace}; ` +
            `create it with \`kubectl --namespace ${namespace} create secret docker-registry ${name} ...\``,
        );
      },
      placeholder(`pull secret ${name}`),
    );
  return Object.fromEntries(imagePullSecrets.map((name) => [name, pulumi.secret(after.apply(() => read(name)))]));
}
