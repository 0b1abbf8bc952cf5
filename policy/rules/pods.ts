import type { V1DaemonSet, V1Namespace } from "@kubernetes/client-node";
import { z } from "zod";
import { PRIORITY_CLASSES } from "../../components/kubernetes/names";
import { type Pod, podOf, wholeSeedPod } from "../pods";
import { objectOf } from "../resource";
import { defineRule } from "../rule";

export const seedPodsUnprivileged = defineRule({
  name: "seed-pods-unprivileged",
  description: "Containers on the seed run without root, capabilities or a writable root file system.",
  *check(resource) {
    const pod = wholeSeedPod(resource);
    for (const { name, securityContext: own = {} } of pod?.containers ?? []) {
      const shared = pod?.spec.securityContext ?? {};
      const demands = {
        "runAsNonRoot: true and a runAsUser other than 0":
          (own.runAsNonRoot ?? shared.runAsNonRoot) && (own.runAsUser ?? shared.runAsUser) !== 0,
        "readOnlyRootFilesystem: true": own.readOnlyRootFilesystem,
        "allowPrivilegeEscalation: false": own.allowPrivilegeEscalation === false,
        // The one that the restricted Pod Security level allows, and that kube-apiserver's image cannot start without.
        "capabilities that drop ALL and add at most NET_BIND_SERVICE":
          own.capabilities?.drop?.includes("ALL") &&
          (own.capabilities.add ?? []).every((added) => added === "NET_BIND_SERVICE"),
      };
      for (const [demand, met] of Object.entries(demands)) {
        if (!met) yield `container ${name} has more rights than it needs; give its securityContext ${demand}`;
      }
    }
  },
});

/** The capabilities that the baseline Pod Security level allows. */
const HARMLESS = [
  "AUDIT_WRITE",
  "CHOWN",
  "DAC_OVERRIDE",
  "FOWNER",
  "FSETID",
  "KILL",
  "MKNOD",
  "NET_BIND_SERVICE",
  "SETFCAP",
  "SETGID",
  "SETPCAP",
  "SETUID",
  "SYS_CHROOT",
];

function* hostAccessOf({ spec, containers }: Pod): Generator<string> {
  yield* (["hostNetwork", "hostPID", "hostIPC"] as const).filter((field) => spec[field]);
  for (const { name, hostPath } of spec.volumes ?? []) if (hostPath) yield `the hostPath volume ${name}`;
  for (const { name, ports = [], securityContext = {} } of containers) {
    if (securityContext.privileged) yield `privileged mode in container ${name}`;
    if (ports.some((port) => port.hostPort)) yield `a hostPort in container ${name}`;
    for (const capability of securityContext.capabilities?.add ?? [])
      if (!HARMLESS.includes(capability)) yield `${capability} in container ${name}`;
  }
}

const NODE_AGENTS = [
  "apiserver-proxy",
  "calico-node",
  "calico-typha",
  "csi-disk-plugin-alicloud",
  "csi-driver-node",
  "konnectivity-node-agent",
  "kube-proxy",
  "kube2iam",
  "node-exporter",
  "node-local-dns",
];

export const noHostAccess = defineRule({
  name: "no-host-access",
  description: "No pod on the seed reaches into its host; inside a shoot, only the named node agents do.",
  settings: { nodeAgents: z.array(z.string().min(1)).default(NODE_AGENTS) },
  *check(resource, { nodeAgents }) {
    const pod = podOf(resource);
    const agent =
      resource.cluster === "shoot" ? objectOf<V1DaemonSet>(resource, "DaemonSet", "Deployment")?.metadata : undefined;
    if (!pod || (agent?.namespace === "kube-system" && nodeAgents.includes(agent.name ?? ""))) return;
    const access = [...hostAccessOf(pod)];
    const orElse =
      resource.cluster === "shoot" ? ", or run it in kube-system and list it under this rule's nodeAgents" : "";
    if (access.length > 0) yield `the pod uses ${access.join(", ")}; remove that${orElse}`;
  },
});

export const seedPodsWithoutToken = defineRule({
  name: "seed-pods-without-token",
  description: "No pod on the seed holds a credential for the seed's own API.",
  *check(resource) {
    const pod = wholeSeedPod(resource);
    if (pod && pod.spec.automountServiceAccountToken !== false)
      yield "the pod gets a token for the seed; set automountServiceAccountToken: false";
    for (const { name, projected } of pod?.spec.volumes ?? []) {
      if (projected?.sources?.some((source) => source.serviceAccountToken))
        yield `volume ${name} holds a token for the seed; remove it`;
    }
  },
});

export const seedPodsRequestResources = defineRule({
  name: "seed-pods-request-resources",
  description: "Containers on the seed say how much CPU and memory they need.",
  *check(resource) {
    const pod = wholeSeedPod(resource);
    if (isPlaceholder(pod)) return;
    for (const { name, resources } of pod?.containers ?? []) {
      // A limit with no request is also the request.
      const missing = ["cpu", "memory"].filter(
        (kind) => !(parseFloat(resources?.requests?.[kind] ?? resources?.limits?.[kind] ?? "") > 0),
      );
      if (missing.length > 0)
        yield `container ${name} requests no ${missing.join(" or ")}; set it under the shoot's resources.${name}.requests`;
    }
  },
});

export const seedPodsProbed = defineRule({
  name: "seed-pods-probed",
  description: "Long-running containers on the seed have liveness and readiness probes.",
  *check(resource) {
    const pod = wholeSeedPod(resource);
    if (!pod || pod.isJob || isPlaceholder(pod)) return;
    for (const container of pod.spec.containers) {
      const missing = (["livenessProbe", "readinessProbe"] as const).filter((probe) => !container[probe]);
      if (missing.length > 0)
        yield `container ${container.name} could fail unnoticed; give it a ${missing.join(" and a ")}`;
    }
  },
});

/** It runs nothing, and reserves only what it is told to. */
function isPlaceholder(pod: Pod | undefined): boolean {
  return pod?.spec.priorityClassName === "gardener-reserve-excess-capacity";
}

export const seedPodsPrioritized = defineRule({
  name: "seed-pods-prioritized",
  description: "Pods on the seed have a known priority class.",
  settings: { priorityClasses: z.array(z.string().min(1)).default(Object.keys(PRIORITY_CLASSES)) },
  *check(resource, { priorityClasses }) {
    const pod = wholeSeedPod(resource);
    if (!pod || priorityClasses.includes(pod.spec.priorityClassName ?? "")) return;
    yield `the pod's priority class is ${pod.spec.priorityClassName ?? "not set"}; use one of ${priorityClasses.join(", ")}`;
  },
});

export const shootNamespacesRestricted = defineRule({
  name: "shoot-namespaces-restricted",
  description: "A control plane's namespace enforces the restricted Pod Security level.",
  *check(resource) {
    const labels = objectOf<V1Namespace>(resource, "Namespace")?.metadata?.labels;
    const enforce = "pod-security.kubernetes.io/enforce";
    if (resource.cluster !== "seed" || labels?.["gardener.cloud/role"] !== "shoot" || labels[enforce] === "restricted")
      return;
    yield `the namespace admits privileged pods; label it ${enforce}=restricted`;
  },
});
