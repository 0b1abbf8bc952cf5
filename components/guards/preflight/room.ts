import type { V1Node } from "@kubernetes/client-node";
import { resourcesOf } from "../../kubernetes/sizes";
import { parseQuantity } from "../../kubernetes/units";
import { type Check, forEach, type WantedShoot } from "./check";
import { admits, canGrow, NODES } from "./nodes";

/** What each pod that a size enlarges requests, as far as `size` and `resources` say. */
function podsOf(spec: WantedShoot["spec"]) {
  const resources = resourcesOf(spec);
  const pod = (name: string, ...sidecars: string[]) => {
    const total = (resource: string) =>
      [name, ...sidecars].reduce(
        (sum, one) => sum + (parseQuantity(resources[one]?.requests?.[resource] ?? "") ?? 0),
        0,
      );
    return { name, cpu: total("cpu"), memory: total("memory") };
  };
  const forNodes = spec.workerless
    ? [pod("kube-apiserver")]
    : [pod("kube-apiserver", "konnectivity-server"), pod("kube-scheduler")];
  return [pod("etcd"), ...forNodes, pod("kube-controller-manager")];
}

const offers = ({ status }: V1Node, resource: string) =>
  parseQuantity(status?.allocatable?.[resource] ?? "") ?? Infinity;

/** Finds a pod that not even an empty node could hold. A lone etcd would have stopped before its successor is found not to fit. */
export const checkRoom: Check = (seed, { seed: { verticalPodAutoscaler }, shoots }) =>
  forEach(shoots, async ({ name, spec }) => {
    const pods = podsOf(spec).filter(({ cpu, memory }) => cpu + memory > 0);
    if (spec.hibernated || pods.length === 0) return [];
    // A cordon or a taint may pass.
    const nodes = (await seed.list<V1Node>(NODES)).filter(({ metadata }) => admits({ metadata }, spec.placement));
    const pod = pods.find(({ cpu, memory }) =>
      nodes.every((node) => cpu > offers(node, "cpu") || memory > offers(node, "memory")),
    );
    if (!pod || nodes.length === 0) return [];
    const path = `shoots.${name}.${pod.name in spec.resources ? `resources.${pod.name}` : "size"}`;
    const message =
      `${pod.name}'s pod requests ${Math.round(pod.cpu * 1000)}m of CPU and ${Math.round(pod.memory / 2 ** 20)}Mi of memory, ` +
      "which none of the seed's nodes offers; ask for less, or add a larger node";
    return [{ path, message, warning: verticalPodAutoscaler || (await canGrow(seed)) }];
  });
