import type { V1Namespace } from "@kubernetes/client-node";
import * as pulumi from "@pulumi/pulumi";
import { type Connection, KubeApi } from "../runtime/api";
import { addGuard } from "../runtime/guard";
import { isKubeconfigContent } from "../runtime/kubeconfig";
import { failure, isOffline, placeholder } from "../runtime/mode";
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

  constructor(name: string, { kubeconfig, ...config }: SeedArgs, opts?: pulumi.ComponentResourceOptions) {
    const spec = parseBlock("seed", seedSchema, {
      ...config,
      kubeconfig: typeof kubeconfig === "string" ? kubeconfig : undefined,
    });
    refuseErrors(seedProblems(spec));
    if (!kubeconfig && !spec.context && !isOffline()) {
      throw failure(
        "seed.kubeconfig: not set, and the ambient cluster is never assumed; set it to the path of the seed's kubeconfig, or set seed.context",
      );
    }
    super("seedbed:index:Seed", name, {}, opts);
    this.spec = spec;

    const source = pulumi
      .output(kubeconfig ?? "")
      .apply((text) => (isKubeconfigContent(text) ? pulumi.secret(text) : pulumi.output(text)));
    const found = pulumi.unsecret(source.apply((text) => identify({ kubeconfig: text, context: spec.context }, spec)));
    const awaitsFence = found.identity.apply(
      (identity) => ![undefined, identity].includes(spec.movedFrom) && !spec.previousSeedFenced,
    );
    const facts = { identity: found.identity, fenced: spec.previousSeedFenced, awaitsFence };
    const guard = addGuard<SeedFacts>(this, `${name}/identity`, facts, (now, before) =>
      objectionsToMove(now, before, spec.movedFrom),
    );
    this.identity = found.identity;
    // The context is recorded by name, so that a later `kubectl config use-context` cannot redirect a destroy.
    const connection = { kubeconfig: source, context: found.context };
    this.provider = new ClusterProvider(
      `${name}/seed`,
      { connection: pulumi.output(connection), identifier: "seed", settings: connection },
      {
        parent: this,
        dependsOn: [guard],
      },
    );
  }
}

interface SeedFacts {
  readonly identity: string;
  readonly fenced: boolean;
  /** The stack has moved, and its machine controllers are held back. */
  readonly awaitsFence: boolean;
}

export function objectionsToMove(
  now: Partial<SeedFacts>,
  before: Partial<SeedFacts> | undefined,
  movedFrom: string | undefined,
): string[] {
  if (before?.awaitsFence && !movedFrom) {
    return [
      "seed.movedFrom: removing it would start controllers while those on the previous seed may still run; first deploy seed.previousSeedFenced: true",
    ];
  }
  if (!before?.identity || !now.identity || now.identity === before.identity) return [];
  if (movedFrom !== before.identity) {
    return [
      `seed.kubeconfig: leads to cluster ${now.identity}, but this stack lives on cluster ${before.identity} (the UID of its kube-system); ` +
        `point seed.kubeconfig and seed.context back at it, or confirm a move to a new seed with seed.movedFrom: ${before.identity}`,
    ];
  }
  return now.fenced && before.fenced
    ? ["seed.previousSeedFenced: is still true from an earlier move; set it to false for this move's first run"]
    : [];
}

async function identify(connection: Connection, spec: SeedSpec): Promise<{ identity: string; context: string }> {
  if (isOffline()) return { identity: placeholder("seed identity"), context: spec.context ?? placeholder("context") };
  try {
    const api = await KubeApi.connect(connection);
    const namespace = await api.send<V1Namespace>("GET", "/api/v1/namespaces/kube-system");
    return { identity: namespace.metadata?.uid ?? "", context: api.context };
  } catch (error) {
    throw failure(
      `seed.${connection.kubeconfig ? "kubeconfig" : "context"}: ${(error as Error).message}; check that kubectl reaches the seed with the same file and context`,
    );
  }
}
