/** What Seedbed's three uses of HAProxy share. The syntax is that of both 2.6 and 3.2. */
import type { Input } from "@pulumi/pulumi";
import { type Container, type Content, probes } from "./pod";

const CONFIG = "/etc/seedbed";
const FILE = "haproxy.cfg";

export const HAPROXY_COMMAND = ["haproxy", "-db", "-f", `${CONFIG}/${FILE}`];

/**
 * Runtimes allow up to a billion files, and HAProxy would size its tables for them. On its image's stop signal it goes on
 * accepting for `graceSeconds`, while Services drop the pod. Keep-alives find dead peers, and hold idle watches open through load balancers.
 */
export function haproxyConfig(threads: number, sections: string, graceSeconds = 5): string {
  const keepAlive = (side: string) => `  option ${side}tcpka\n  ${side}tcpka-idle 60s\n  ${side}tcpka-intvl 15s`;
  return `global
  nbthread ${threads}
  fd-hard-limit 66000
  grace ${graceSeconds}s
  hard-stop-after 20s

defaults
  mode tcp
  timeout connect 3s
  timeout client 24h
  timeout server 24h
  timeout client-fin 30s
  timeout server-fin 30s
${keepAlive("cli")}
${keepAlive("srv")}

${sections}`;
}

/** A ConfigMap's data. */
export function haproxyData(config: Input<string>): Record<string, Input<string>> {
  return { [FILE]: config };
}

/** Answers `/healthz`. `more` adds lines. */
export function healthSection(bind: string, more = ""): string {
  return `frontend health
  mode http
  ${bind}
  timeout client 10s
  monitor-uri /healthz
${more}`;
}

/** The parts of a container that runs `configMap`. */
export function haproxyContainer(configMap: Content, health: string | number): Omit<Container, "name"> {
  return {
    command: HAPROXY_COMMAND,
    ...probes({ port: health, live: "/healthz" }),
    resources: { requests: { cpu: "10m", memory: "32Mi" } },
    mounts: { [CONFIG]: { configMap } },
  };
}
