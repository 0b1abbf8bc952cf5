/** What runs on the nodes, and would not work with a minor. */
import coerce from "semver/functions/coerce";
import type { Finding } from "../../kubernetes/findings";
import { MAX_KUBELET_SKEW, minorInTag, minorOf, NEEDS_CGROUP_V2, NEEDS_CONTAINERD_2 } from "../../kubernetes/versions";
import type { Inside } from "../../runtime/inside";

export function cgroupFindings({ cgroups }: Inside<"cgroups">, version: string): Finding[] {
  if (minorOf(version) < NEEDS_CGROUP_V2) return [];
  return cgroups.flatMap(({ node, version: cgroup }): Finding[] => {
    const name = `node/${node}/cgroup`;
    if (cgroup === undefined)
      return [{ name, message: "its kubelet does not say which cgroup version it has", isWarning: true }];
    const message = `has cgroup v1, on which the kubelet of 1.${minorOf(version)} does not start; boot it with systemd.unified_cgroup_hierarchy=1`;
    return cgroup === 1 ? [{ name, message }] : [];
  });
}

/** A pool's machines are replaced, and get a new runtime with that. */
export function runtimeFindings({ nodes, machines }: Inside<"nodes" | "machines">, version: string): Finding[] {
  const replaced = new Set(machines.map(({ status }) => status?.nodeRef?.name));
  return nodes.flatMap(({ metadata, status }) => {
    const runtime = status?.nodeInfo?.containerRuntimeVersion ?? "";
    const isOld = runtime.startsWith("containerd:") && coerce(runtime)?.major === 1 && !replaced.has(metadata?.name);
    if (!isOld || minorOf(version) < NEEDS_CONTAINERD_2 - 1) return [];
    const message = `runs ${runtime.replace("://", " ")}, which kubelets refuse from 1.${NEEDS_CONTAINERD_2}; install containerd 2`;
    return [{ name: `node/${metadata?.name}/runtime`, message, isWarning: minorOf(version) < NEEDS_CONTAINERD_2 }];
  });
}

/** Only one that Seedbed does not run, such as kubeadm's, can fall this far behind. */
export function proxyFindings({ pods }: Inside<"pods">, version: string): Finding[] {
  const minors = pods
    .filter(({ metadata }) => metadata?.namespace === "kube-system" && metadata.labels?.["k8s-app"] === "kube-proxy")
    .flatMap(({ spec }) => minorInTag(spec?.containers[0]?.image) ?? []);
  const [oldest, least] = [Math.min(...minors), minorOf(version) - MAX_KUBELET_SKEW];
  const message = `is on 1.${oldest}, and must be on 1.${least} or later; set its image, or hand it over to Seedbed (docs/moving.md)`;
  return oldest < least ? [{ name: "addon/kube-proxy", message }] : [];
}
