/**
 * Remembers etcd's revision off the volume, so that a member whose data has come back old finds out, with or without
 * backups. It is no part of etcd's pod, which goes whenever a volume is exchanged, and it holds no credential.
 */
import * as k8s from "@pulumi/kubernetes";
import { HEALTH_PORT, memberHost, shellCommand, variables } from "../../kubernetes/etcd";
import type { Hosting } from "../../kubernetes/hosting";
import { imageFor } from "../../kubernetes/images";
import { controlPlanePod, probes } from "../../kubernetes/pod";
import { readScript } from "../../kubernetes/script";
import type { Component } from "../../runtime/component";
import { addService, workloadMetadata } from "../../runtime/workload";

const NAME = "etcd-witness";
const PORT = 2383;
const FOLDER = "/witness";

export const WITNESS_URL = `http://${NAME}:${PORT}/revision`;
export const WITNESS_SCRIPT = readScript("control-plane/etcd/witness.sh");

/** No run waits for it, as etcd works without it. */
export function addWitness(scope: Component, hosting: Hosting, members: readonly string[]): void {
  const selector = { app: NAME, role: "witness" };
  const urls = members.map((member) => `http://${memberHost(member, hosting.namespace)}:${HEALTH_PORT}/metrics`);
  const container = {
    name: NAME,
    image: imageFor("busybox", hosting),
    command: shellCommand(WITNESS_SCRIPT),
    env: variables({ PORT, METRICS_URLS: urls.join(" ") }),
    workingDir: FOLDER,
    ports: [{ name: "revision", containerPort: PORT }],
    ...probes({ port: "revision", live: "/revision" }),
    resources: { requests: { cpu: "5m", memory: "16Mi" } },
    mounts: { [FOLDER]: { scratch: "witness" } },
  };
  addService(scope, { name: NAME, selector, ports: { revision: PORT } });
  scope.add(k8s.apps.v1.Deployment, {
    metadata: workloadMetadata(scope, hosting, NAME, selector),
    spec: {
      replicas: hosting.hibernated ? 0 : 1,
      revisionHistoryLimit: 1,
      selector: { matchLabels: selector },
      template: controlPlanePod(
        { ...hosting, highAvailability: "none" },
        { selector, priority: "gardener-system-400", network: ["to-dns", "to-etcd"], containers: [container] },
      ),
    },
  });
}
