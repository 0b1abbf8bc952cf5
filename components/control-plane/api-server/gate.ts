import { fromField } from "../../kubernetes/flags";
import { haproxyConfig, haproxyContainer, haproxyData, healthSection } from "../../kubernetes/haproxy";
import type { Hosting } from "../../kubernetes/hosting";
import { imageFor } from "../../kubernetes/images";
import { SELECTORS } from "../../kubernetes/names";
import type { Container } from "../../kubernetes/pod";
import { GATE, PROTOCOLS } from "../../kubernetes/routing";
import type { Pki } from "../../pki/pki";
import type { Component } from "../../runtime/component";
import { addService } from "../../runtime/workload";
import { AGENT_PORT } from "./tunnel";

const KEYS = "/srv/kubernetes/gate";
const PEM = "gate.pem";
/** It also keeps the node proxies' checks, which send nothing, out of the API server's log. */
const AWAIT_HELLO = "  tcp-request inspect-delay 5s\n  tcp-request content reject unless { req.ssl_hello_type 1 }";

export interface GateSettings {
  readonly sourceRanges: readonly string[];
  /** The API server's. */
  readonly port: number;
  readonly workerless: boolean;
}

/** Takes the router's connections into an API server's pod. All that differs between shoots is here, so that the router need never change. */
export function gateSidecar(scope: Component, args: Hosting & GateSettings & { readonly pki: Pki }): Container {
  addService(scope, { name: GATE.name, selector: SELECTORS.apiServer, ports: { routed: GATE.port } });
  const container = haproxyContainer(scope.addConfigMap(GATE.name, haproxyData(gateConfig(args))), "gate-health");
  return {
    name: GATE.name,
    image: imageFor("haproxy", args),
    ...container,
    env: [fromField("POD_IP", "status.podIP")],
    ports: [
      { name: "routed", containerPort: GATE.port },
      { name: "gate-health", containerPort: GATE.healthPort },
    ],
    mounts: { ...container.mounts, ...(!args.workerless && { [KEYS]: { secret: addKey(scope, args.pki) } }) },
  };
}

/** The outer TLS session only carries a name, so its certificate is valid for no host. */
function addKey(scope: Component, pki: Pki) {
  const pair = pki.issue(GATE.name, { authority: "cluster", commonName: GATE.name, usages: ["server"] });
  return scope.addSecret(`${GATE.name}-key`, { [PEM]: pair.certificate, [`${PEM}.key`]: pair.privateKey });
}

export function gateConfig({ sourceRanges, port, workerless }: GateSettings): string {
  // A line of the file has room for 64 words.
  const admitted = sourceRanges.map((range) => `  acl admitted src ${range}\n`).join("");
  const forNodes = `${AWAIT_HELLO}
  use_backend tunnel if { req.ssl_alpn ${PROTOCOLS.tunnel} }
  use_backend wrapped if { req.ssl_alpn ${PROTOCOLS.wrapped} }

backend tunnel
  server tunnel 127.0.0.1:${AGENT_PORT}

backend wrapped
  server unwrap abns@unwrap

frontend unwrap
  bind abns@unwrap ssl crt ${KEYS}/${PEM} ssl-min-ver TLSv1.3 alpn ${PROTOCOLS.wrapped}
${AWAIT_HELLO}
  default_backend api
`;
  return haproxyConfig(
    2,
    `frontend routed
  bind "$POD_IP:${GATE.port}" accept-proxy
  default_backend api
${admitted && `${admitted}  tcp-request session reject unless admitted\n`}${workerless ? "" : forNodes}
backend api
  server api 127.0.0.1:${port}

${healthSection(`bind "$POD_IP:${GATE.healthPort}"`)}`,
  );
}
