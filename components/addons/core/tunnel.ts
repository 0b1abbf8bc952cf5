import * as pulumi from "@pulumi/pulumi";
import { type Flags, fromField, renderFlags } from "../../kubernetes/flags";
import { imageFor } from "../../kubernetes/images";
import { TUNNEL } from "../../kubernetes/names";
import type { Container } from "../../kubernetes/pod";
import type { Component } from "../../runtime/component";
import { bindRole, user } from "../../runtime/rbac";
import type { Settings } from "./settings";
import { addAccount, addClusterService, addNodeAgent, API_AUTHORITIES } from "./workloads";

const KEYS = "/var/run/secrets/konnectivity";
const HEALTH_PORT = 8093;

/*
 * Two kinds of agent dial the API servers. Each node's own carries the calls to that node, so logs work before the
 * node has a pod network, and no kubelet port need be open. All else, such as webhooks, goes through ordinary pods:
 * a node that is still starting could not deliver it. Flags as of apiserver-network-proxy v0.30.3 to v0.35.0.
 */
export function addTunnelAgents(scope: Component, settings: Settings, port: pulumi.Input<number>): void {
  // The servers check the agents' tokens with the API.
  bindRole(
    scope,
    { name: TUNNEL.serverUser, subjects: [user(TUNNEL.serverUser)] },
    { kind: "ClusterRole", name: "system:auth-delegator" },
  );
  const account = addAccount(scope, TUNNEL.agentServiceAccount);
  // Their only token is one for the tunnel, and they must find it while the shoot's DNS is down.
  const spec = { automountServiceAccountToken: false, dnsPolicy: "Default" };

  const onNode = agent(settings, port, { identifiers: "host=$(HOST_IP)", healthHost: "127.0.0.1" });
  addNodeAgent(scope, settings, {
    name: "konnectivity-node-agent",
    priority: "system-node-critical",
    account,
    containers: [{ ...onNode, env: [fromField("HOST_IP", "status.hostIP")] }],
    spec,
  });

  // Other agents look for a new server only once an old one has gone. These never stop looking, and stand in meanwhile.
  const flags = { "sync-forever": true, "sync-interval": "2s" };
  addClusterService(scope, settings, {
    name: "konnectivity-agent",
    priority: "system-cluster-critical",
    account,
    containers: [agent(settings, port, { identifiers: "default-route=true", flags })],
    spec,
    rollout: { replicas: 2 },
  });
}

interface AgentRole {
  /** The destinations that it serves. The kubelet expands variables in it. */
  readonly identifiers: string;
  readonly healthHost?: string;
  readonly flags?: Flags;
}

function agent(
  settings: Settings,
  port: pulumi.Input<number>,
  { identifiers, healthHost, flags }: AgentRole,
): Container {
  const command = pulumi.all([settings.api.agentHost ?? settings.api.host, port]).apply(([host, number]) => [
    "/proxy-agent",
    ...renderFlags({
      "proxy-server-host": host,
      "proxy-server-port": number,
      "alpn-proto": settings.api.tunnelProtocol,
      "ca-cert": `${KEYS}/ca.crt`,
      "service-account-token-path": `${KEYS}/token`,
      "health-server-host": healthHost,
      "health-server-port": HEALTH_PORT,
      // Load balancers drop idle connections without a word. The servers allow a ping every 30 seconds.
      "keepalive-time": "40s",
      "sync-interval-cap": "3s",
      // Its default logs every packet.
      v: 1,
      ...flags,
    }),
    `--agent-identifiers=${identifiers}`,
  ]);
  const get = (path: string) => ({ httpGet: { path, port: HEALTH_PORT, host: healthHost }, timeoutSeconds: 15 });
  const token = { serviceAccountToken: { audience: TUNNEL.audience, expirationSeconds: 3600, path: "token" } };
  return {
    name: "konnectivity-agent",
    image: imageFor("konnectivityAgent", settings),
    command,
    livenessProbe: { ...get("/healthz"), failureThreshold: 6 },
    readinessProbe: { ...get("/readyz"), periodSeconds: 5 },
    resources: { requests: { cpu: "10m", memory: "32Mi" } },
    mounts: {
      [KEYS]: { volume: { name: "tunnel-login", projected: { sources: [token, API_AUTHORITIES] } }, readOnly: true },
    },
  };
}
