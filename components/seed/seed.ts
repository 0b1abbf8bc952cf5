import type { V1Namespace } from "@kubernetes/client-node";
import * as pulumi from "@pulumi/pulumi";
import { objectionsToMove, type SeedIdentity } from "../guards/seed-identity";
import type { Cluster } from "../runtime/cluster";
import { Judged } from "../runtime/judged";
import { isKubeconfigContent } from "../runtime/kubeconfig";
import { clusterAt } from "../runtime/live-cluster";
import { failure, placeholder } from "../runtime/mode";
import { ClusterProvider } from "../runtime/provider";
import { parseBlock } from "../spec/parse";
import { refuseErrors } from "../spec/problems";
import { type SeedConfig, seedProblems, seedSchema, type SeedSpec } from "../spec/seed";

export interface SeedArgs extends Omit<SeedConfig, "kubeconfig"> {
  /** A path, or the file's content, which may come from another resource. */
  readonly kubeconfig?: pulumi.Input<string>;
}

/** The connection to the cluster that hosts control planes. It refuses to follow a kubeconfig to another cluster. */
export class Seed extends pulumi.ComponentResource {
  readonly spec: SeedSpec;
  /** For `SeedSystem`, and for objects of your own on the seed. */
  readonly provider: ClusterProvider;
  /** The UID of the seed's `kube-system` namespace. */
  readonly identity: pulumi.Output<string>;
  /** For the components on it. */
  readonly cluster: Cluster;

  constructor(name: string, args: SeedArgs | Judged<SeedSpec>, opts?: pulumi.ComponentResourceOptions) {
    const { kubeconfig } = args instanceof Judged ? args.value : args;
    const spec = args instanceof Judged ? args.value : judge(args);
    const source = pulumi
      .output(kubeconfig ?? "")
      .apply((text) => (isKubeconfigContent(text) ? pulumi.secret(text) : pulumi.output(text)));
    const unreachable = (reason: string) =>
      `seed.${kubeconfig ? "kubeconfig" : "context"}: ${reason}; check that kubectl reaches the seed with the same file and context`;
    const cluster = clusterAt(pulumi.output({ kubeconfig: source, context: spec.context }), unreachable);
    if (!kubeconfig && !spec.context && cluster.isLive) {
      throw failure(
        "seed.kubeconfig: not set, and the ambient cluster is never assumed; set it to the path of the seed's kubeconfig, or set seed.context",
      );
    }
    super("seedbed:index:Seed", name, {}, opts);
    this.spec = spec;
    this.cluster = cluster;

    const found = cluster.read(
      async (api) => {
        const namespace = await api.send<V1Namespace>("GET", "/api/v1/namespaces/kube-system").catch((error: Error) => {
          throw failure(unreachable(error.message));
        });
        return { identity: namespace.metadata?.uid ?? "", context: api.context };
      },
      { identity: placeholder("seed identity"), context: spec.context ?? placeholder("context") },
    );
    this.identity = found.identity;
    const awaitsFence = found.identity.apply(
      (identity) => ![undefined, identity].includes(spec.movedFrom) && !spec.previousSeedFenced,
    );
    const guard = cluster.guard<SeedIdentity>(this, {
      name: `${name}/identity`,
      values: { identity: found.identity, fenced: spec.previousSeedFenced, awaitsFence },
      judge: (now, before) => objectionsToMove(now, before, spec.movedFrom),
    });
    // The context is recorded by name, so that a later `kubectl config use-context` cannot redirect a destroy.
    const connection = { kubeconfig: source, context: found.context };
    this.provider = new ClusterProvider(
      `${name}/seed`,
      { connection: pulumi.output(connection), identifier: "seed", settings: connection },
      { parent: this, dependsOn: [guard] },
    );
  }
}

function judge({ kubeconfig, ...config }: SeedArgs): SeedSpec {
  const known = typeof kubeconfig === "string" ? kubeconfig : undefined;
  const spec = parseBlock("seed", seedSchema, { ...config, kubeconfig: known });
  refuseErrors(seedProblems(spec));
  return spec;
}
