/** The only way into a copy. It listens on the pod's loopback, takes one token, and passes on only what reads. */
import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { Agent, request } from "node:https";
import { pipeline } from "node:stream";
import type { ApiServer } from "./api-server";
import { ABANDONED_SECONDS, SNAPSHOT_PATH, type State, STATE_PATH } from "./order";

/** Tools ask these with a POST. Nothing is stored. */
const SELF_REVIEW = /^\/apis\/auth(orization|entication)\.k8s\.io\/\w+\/selfsubject\w*reviews(\?|$)/;

export class Front {
  state: State = {};
  /** Resolves when the maker has fallen silent. */
  readonly abandoned: Promise<void>;
  readonly server: Server;
  private readonly agent = new Agent({ keepAlive: true, rejectUnauthorized: false });
  private silence?: NodeJS.Timeout;
  private receiver?: (incoming: IncomingMessage, outgoing: ServerResponse) => void;
  private target?: { readonly api: ApiServer; readonly label: string };

  constructor(private readonly tokenHash: string) {
    this.abandoned = new Promise((resolve) => (this.silence = setTimeout(resolve, ABANDONED_SECONDS * 1000)));
    // A connection that it closed first could end just as a client sends the next request.
    this.server = createServer({ keepAliveTimeout: 0, requestTimeout: 0 }, (incoming, outgoing) =>
      this.handle(incoming, outgoing),
    );
  }

  /** `label` says what the copy is, in the refusal of a write. */
  leadTo(api: ApiServer, label: string): void {
    this.target = { api, label };
  }

  /** Stores the snapshot that the maker sends. */
  receive(file: string): Promise<void> {
    return new Promise((resolve, reject) => {
      void this.abandoned.then(() => reject(new Error("no snapshot was sent")));
      this.receiver = (incoming, outgoing) => {
        // The maker tries again after a broken connection.
        pipeline(
          incoming.on("data", () => this.silence?.refresh()),
          createWriteStream(file),
          (error) => error || outgoing.end(resolve),
        );
      };
    });
  }

  private handle(incoming: IncomingMessage, outgoing: ServerResponse): void {
    const { method, url = "", headers } = incoming;
    const answer = (code: number, body: object) =>
      void outgoing.writeHead(code, { "content-type": "application/json" }).end(JSON.stringify(body));
    const refuse = (code: number, reason: string, message: string) =>
      answer(code, { apiVersion: "v1", kind: "Status", status: "Failure", code, reason, message });
    const token = headers.authorization?.replace(/^Bearer /, "") ?? "";
    if (createHash("sha256").update(token).digest("hex") !== this.tokenHash)
      return refuse(401, "Unauthorized", "only the command that made this copy can read it");
    if (url === STATE_PATH) {
      this.silence?.refresh();
      return answer(200, this.state);
    }
    if (url === SNAPSHOT_PATH && this.receiver) return this.receiver(incoming, outgoing);
    if (!this.target) return refuse(503, "ServiceUnavailable", "the copy is not ready");
    const { api, label } = this.target;
    if (headers.upgrade || !(method === "GET" || (method === "POST" && SELF_REVIEW.test(url))))
      return refuse(403, "Forbidden", `this is a read-only copy of ${label}`);
    const options = { host: "127.0.0.1", port: api.port, path: url, method, agent: this.agent };
    const passed = request({ ...options, headers: { ...headers, authorization: `Bearer ${api.token}` } }, (reply) => {
      // A watch may have nothing to send for long.
      outgoing.writeHead(reply.statusCode ?? 502, reply.headers).flushHeaders();
      pipeline(reply, outgoing, () => undefined);
    });
    incoming.pipe(passed.on("error", () => outgoing.destroy()));
  }
}
