import type { V1ConfigMap, V1Namespace } from "@kubernetes/client-node";
import lessThan from "semver/functions/lt";
import { z } from "zod";
import { CHART_FOLDERS } from "../../components/kubernetes/charts";
import { minorOf } from "../../components/kubernetes/versions";
import { programsOf } from "../pods";
import { objectOf, type Resource } from "../resource";
import { defineRule } from "../rule";

/** The part of a shoot's record that is validated here. Replicas would not do: a sleeping shoot has none. */
interface Facts {
  readonly version: string;
  readonly oldestKubelet: number;
  readonly etcdMembers: number;
  readonly backups: boolean;
}

function factsOf({ id, inputs }: Resource): Facts | undefined {
  return /^Stash \S+\/record$/.test(id) ? (inputs as { input: { intent: Facts } }).input.intent : undefined;
}

export const chartsRendered = defineRule({
  name: "charts-rendered",
  level: "disabled",
  description: "The other rules have seen the objects of each of your charts.",
  *check({ id, inputs }) {
    const isListing = id.startsWith("Stash ") && id.split("/")[1] === CHART_FOLDERS.own;
    if (isListing && (inputs as { input?: { isUnrendered?: boolean } }).input?.isUnrendered)
      yield "the chart does not render without the cluster, so no rule has seen its objects; give it the values that it looks up";
  },
});

export const highAvailability = defineRule({
  name: "high-availability",
  level: "disabled",
  description: "The control plane survives the loss of a node.",
  *check(resource) {
    const facts = factsOf(resource);
    if (facts && facts.etcdMembers < 3)
      yield "the shoot runs one replica of everything; set highAvailability to node or zone";
  },
});

export const backups = defineRule({
  name: "backups",
  level: "disabled",
  description: "etcd is backed up.",
  *check(resource) {
    const facts = factsOf(resource);
    if (facts && !facts.backups) yield "the shoot's data exists only on its volumes; set etcd.backup";
  },
});

export const deletionProtection = defineRule({
  name: "deletion-protection",
  level: "disabled",
  description: "A shoot's namespace, volumes and pools cannot be deleted by a slip.",
  *check(resource) {
    const isHome = objectOf<V1Namespace>(resource, "Namespace")?.metadata?.labels?.["gardener.cloud/role"] === "shoot";
    const holdsState =
      resource.cluster === "seed"
        ? isHome || resource.kind === "PersistentVolumeClaim"
        : resource.kind === "MachineDeployment";
    if (holdsState && !resource.protect && !resource.partial)
      yield "Pulumi would delete it on request; set the shoot's deletionProtection: true";
  },
});

export const auditPolicy = defineRule({
  name: "audit-policy",
  level: "disabled",
  description: "The API server keeps an audit log, and that leaves its pod.",
  settings: { seedShipsLogs: z.boolean().default(false) },
  *check(resource, { seedShipsLogs }) {
    for (const program of programsOf(resource, "kube-apiserver")) {
      const hasSink = program.value("audit-log-path") || program.value("audit-webhook-config-file");
      if (!program.value("audit-policy-file") || !hasSink)
        yield "requests leave no trace; set kubeAPIServer.auditWebhook";
      else if (!program.value("audit-webhook-config-file") && !seedShipsLogs)
        yield "the audit log stays in the pod, and goes with its next rollout; set kubeAPIServer.auditWebhook, or this rule's seedShipsLogs if the seed collects its pods' output";
    }
    if (resource.cluster !== "seed") return;
    const policy = objectOf<V1ConfigMap>(resource, "ConfigMap")?.data?.["audit-policy.yaml"];
    if (policy !== undefined && !/\blevel: (Metadata|Request)/.test(policy))
      yield "no rule of kubeAPIServer.auditPolicy logs anything; add one with level: Metadata";
  },
});

export const supportedVersion = defineRule({
  name: "supported-version",
  level: "disabled",
  description: "The control plane and the pools run a Kubernetes version that still gets fixes.",
  // Fixed, so that an update of Seedbed does not refuse a stack that passed before it.
  settings: {
    oldest: z
      .string()
      .regex(/^1\.(0|[1-9]\d*)\.(0|[1-9]\d*)$/, 'write a full version, such as "1.34.3"')
      .default("1.34.0"),
  },
  *check(resource, { oldest }) {
    const facts = factsOf(resource);
    if (!facts) return;
    const { version, oldestKubelet } = facts;
    if (lessThan(version, oldest)) yield `version ${version} is older than ${oldest}; upgrade, one minor at a time`;
    else if (oldestKubelet > 0 && oldestKubelet < minorOf(oldest))
      yield `a pool runs 1.${oldestKubelet}, older than ${oldest}; raise its version`;
  },
});
