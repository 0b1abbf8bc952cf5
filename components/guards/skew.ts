/** The versions that the kubelets really have, however they joined. */
import type { V1Node } from "@kubernetes/client-node";
import { kubeletVersionOf } from "../hosts/node";
import { listed, POOL_LABEL } from "../kubernetes/names";
import { MAX_KUBELET_SKEW, minorOf, normalizeVersion } from "../kubernetes/versions";
import type { Inside } from "../runtime/inside";
import { type Facts, objection, question, type Question } from "./facts";

/** As `a (1.33.4)`, for those whose distance in minors passes the test. */
function named(nodes: readonly V1Node[], version: string, test: (minorsBehind: number) => boolean): string {
  return listed(
    nodes.flatMap((node) => {
      const kubelet = normalizeVersion(kubeletVersionOf(node) ?? "");
      return kubelet && test(minorOf(version) - minorOf(kubelet)) ? `${node.metadata?.name} (${kubelet})` : [];
    }),
  );
}

/** Those that Kubernetes does not support beside an API server of `version`. */
export const outOfSkew = (nodes: readonly V1Node[], version: string): string =>
  named(nodes, version, (behind) => behind < 0 || behind > MAX_KUBELET_SKEW);

export const tooOldFor = (nodes: readonly V1Node[], version: string): string =>
  named(nodes, version, (behind) => behind > MAX_KUBELET_SKEW);

export const newerNodes = (nodes: readonly V1Node[], version: string): string =>
  named(nodes, version, (behind) => behind < 0);

export const olderNodes = (nodes: readonly V1Node[], version: string): string =>
  named(nodes, version, (behind) => behind > 0);

/** Those that no run will upgrade. */
export function unpooled({ nodes, machines }: Inside<"nodes" | "machines">): V1Node[] {
  const pooled = new Set(
    machines.map(({ metadata, status }) => metadata.labels?.[POOL_LABEL] && status?.nodeRef?.name),
  );
  return nodes.filter(({ metadata }) => !pooled.has(metadata?.name) && !metadata?.labels?.[POOL_LABEL]);
}

export function aboutSkew({ spec, observed: { record } }: Facts): Question[] {
  const { version, workerless, workers } = spec;
  if (workerless || !record.finished || minorOf(version) <= minorOf(record.finished.version)) return [];
  const isGivenUp = ({ metadata }: V1Node) =>
    Object.values(workers).some(({ hosts }) => hosts?.[metadata?.name ?? ""]?.abandon);
  const answer = ({ nodes }: Inside<"nodes">) => {
    const old = tooOldFor(
      nodes.filter((node) => !isGivenUp(node)),
      version,
    );
    return objection(
      "version",
      old !== "" &&
        `${version} would leave ${old} more than three minors behind; first upgrade those nodes to 1.${minorOf(version) - MAX_KUBELET_SKEW} or later, or delete them`,
    );
  };
  return [question({ topics: ["nodes"], answer })];
}

/** A run that goes back takes its pools and hosts back first. No run can do that for other nodes. */
export function aboutNewerNodes({ spec: { version, workerless }, step, observed: { record } }: Facts): Question[] {
  if (workerless || step.minor !== "back") return [];
  const answer = (inside: Inside<"nodes" | "machines">) => {
    const newer = newerNodes(unpooled(inside), version);
    const remedy = `first take those nodes back to 1.${minorOf(version)}, or delete them`;
    return objection("version", newer !== "" && `${version} would be older than ${newer}; ${remedy}`);
  };
  const asleep = "cannot go back while the shoot sleeps, since its nodes must go first; wake it in a run of its own";
  // A shoot that is down may be down because of the upgrade.
  const silence = () => objection("version", record.finished?.mode !== "awake" && asleep);
  return [question({ topics: ["nodes", "machines"], answer, silence })];
}
