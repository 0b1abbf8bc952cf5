import { KeyObject, webcrypto } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import { type AddressInfo, connect } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { ALGORITHM, createAuthority, issueCertificate } from "../../components/pki/certificates";

/** A name that is not exempt from proxies. Each client is made to find it on loopback, without asking DNS. */
export const HOST = "api.corp.test";

/** Logs what it was told, waits for its gate if it has one, and prints the next of its answers. */
const PLUGIN = `#!${process.execPath}
const fs = require("node:fs");
const { log, gate, answers, output, exit } = JSON.parse(process.env.SETTINGS);
const info = JSON.parse(process.env.KUBERNETES_EXEC_INFO ?? "{}");
fs.appendFileSync(log, JSON.stringify(info) + "\\n");
const run = fs.readFileSync(log, "utf8").trim().split("\\n").length;
const timer = setInterval(() => {
  if (gate && !fs.existsSync(gate)) return;
  clearInterval(timer);
  const status = answers[run - 1] ?? answers.at(-1);
  console.log(output ?? JSON.stringify({ apiVersion: process.argv[2], kind: "ExecCredential", status }));
  process.exitCode = exit;
}, 10);
`;

/** A CA that another one has signed, which nobody is told about. */
export async function createIntermediate() {
  await import("reflect-metadata");
  const x509 = await import("@peculiar/x509");
  const generate = () => webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const [root, keys] = [await generate(), await generate()];
  const certificate = await x509.X509CertificateGenerator.create({
    subject: "CN=intermediate",
    issuer: "CN=root",
    publicKey: keys.publicKey,
    signingKey: root.privateKey,
    extensions: [
      new x509.BasicConstraintsExtension(true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  const privateKey = KeyObject.from(keys.privateKey).export({ type: "sec1", format: "pem" }).toString();
  return { certificate: certificate.toString("pem"), privateKey };
}

export const base64 = (text) => Buffer.from(text).toString("base64");

/** A folder for kubeconfigs, with a server and a proxy on loopback that note what reaches them. */
export class World {
  readonly folder = mkdtempSync(join(tmpdir(), "seedbed-kubeconfig-"));
  readonly env: Record<string, string> = { HOME: this.folder, PATH: process.env.PATH };
  readonly requests: { headers: http.IncomingHttpHeaders; certificate?: string }[] = [];
  readonly tunnels: http.IncomingMessage[] = [];
  /** The status and headers of the first answers. All others are 200. */
  readonly refusals: [number, http.OutgoingHttpHeaders?][] = [];
  /** A token that gets a 401. */
  revoked: string;
  authority;
  port: number;
  plainPort: number;
  proxy: string;
  private secure: https.Server;
  private readonly servers: http.Server[] = [];

  static async start(): Promise<World> {
    const world = new World();
    const answer = (request, reply) => {
      world.requests.push({ headers: request.headers, certificate: request.socket.getPeerCertificate?.().subject?.CN });
      const isRevoked = request.headers.authorization === `Bearer ${world.revoked}`;
      const [status, headers] = world.refusals.shift() ?? [isRevoked ? 401 : 200];
      reply.writeHead(status, { "content-type": "application/json", ...headers }).end("{}");
    };
    const proxy = http.createServer().on("connect", (request, socket) => {
      world.tunnels.push(request);
      const upstream = connect(world.port, "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
      socket
        .on("error", () => upstream.destroy())
        .pipe(upstream.on("error", () => socket.destroy()))
        .pipe(socket);
    });
    world.secure = https.createServer({ requestCert: true, rejectUnauthorized: false }, answer);
    await world.serveUnder(await createAuthority("test"));
    world.port = await world.listen(world.secure);
    world.plainPort = await world.listen(http.createServer(answer));
    world.proxy = `127.0.0.1:${await world.listen(proxy)}`;
    return world;
  }

  async serveUnder(authority) {
    const identity = { commonName: "api", hosts: ["127.0.0.1", HOST], usages: ["server"] } as const;
    const { certificate: cert, privateKey: key } = await issueCertificate(authority, identity, 3600);
    this.secure.setSecureContext({ cert, key });
    this.authority = authority;
  }

  async client(commonName) {
    return issueCertificate(this.authority, { commonName, usages: ["client"] }, 3600);
  }

  write(name, content): string {
    const path = join(this.folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content), { mode: 0o700 });
    return path;
  }

  config(user: object = { token: "canary" }, cluster = {}) {
    const trust = { "certificate-authority-data": base64(this.authority.certificate) };
    return {
      apiVersion: "v1",
      kind: "Config",
      "current-context": "seed",
      contexts: [{ name: "seed", context: { cluster: "c", user: "u" } }] as object[],
      clusters: [{ name: "c", cluster: { server: `https://127.0.0.1:${this.port}`, ...trust, ...cluster } }],
      users: [{ name: "u", user }],
    };
  }

  /** Writes the default kubeconfig. */
  use(user?: object, cluster?: object): void {
    this.write(".kube/config", this.config(user, cluster));
  }

  /** A user who logs in with a plugin. */
  plugin(settings = {}, more: Record<string, unknown> = {}) {
    const { apiVersion = "client.authentication.k8s.io/v1" } = more;
    const value = JSON.stringify({ log: join(this.folder, "runs"), answers: [{ token: "canary" }], ...settings });
    const command = this.write("bin/plugin", PLUGIN);
    const env = [{ name: "SETTINGS", value }];
    return { exec: { apiVersion, command, args: [apiVersion], env, interactiveMode: "IfAvailable", ...more } };
  }

  /** What the plugin was told in each of its runs. */
  get runs(): any[] {
    const log = join(this.folder, "runs");
    const lines = existsSync(log) ? readFileSync(log, "utf8").split("\n") : [];
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  }

  /** The token or the certificate's name of each request. */
  get callers(): (string | undefined)[] {
    return this.requests.map(
      ({ headers, certificate }) => headers.authorization?.replace("Bearer ", "") ?? certificate,
    );
  }

  stop(): void {
    for (const server of this.servers) server.close().closeAllConnections();
    rmSync(this.folder, { recursive: true });
  }

  private async listen(server): Promise<number> {
    this.servers.push(server);
    await once(server.listen(0, "127.0.0.1"), "listening");
    return (server.address() as AddressInfo).port;
  }
}
