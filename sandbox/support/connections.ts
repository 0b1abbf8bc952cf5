/** Many idle connections, for the router's tests and benchmark. */
import { type ClientHttp2Session, connect } from "node:http2";
import { setTimeout as sleep } from "node:timers/promises";

const BATCH = 50;

export class Connections {
  private readonly sessions = new Set<ClientHttp2Session>();
  refused = 0;

  /** `address` is HOST:PORT. */
  constructor(private readonly address: string) {}

  /** Opens `count` more, to the names in turn, no faster than `perSecond`. */
  async open(names: readonly string[], count: number, perSecond: number): Promise<void> {
    for (let done = 0; done < count; done += BATCH) {
      const batch = Array.from({ length: Math.min(BATCH, count - done) }, (_, index) => done + index);
      const opened = batch.map((index) => this.openOne(names[index % names.length] ?? ""));
      await Promise.all([...opened, sleep((1000 * BATCH) / perSecond)]);
    }
  }

  private openOne(servername: string): Promise<void> {
    // Only the connection matters, and no certificate has these names.
    const session = connect(`https://${this.address}`, { servername, rejectUnauthorized: false });
    return new Promise((settle) => {
      session.on("error", () => undefined);
      session.once("connect", () => (this.sessions.add(session), settle()));
      session.once("close", () => (this.sessions.delete(session) || this.refused++, settle()));
    });
  }

  /** How many still reach their server. */
  async alive(): Promise<number> {
    const pings = [...this.sessions].map(
      (session) => new Promise<boolean>((answer) => session.ping((error) => answer(!error))),
    );
    return (await Promise.all(pings)).filter(Boolean).length;
  }

  close(): void {
    for (const session of this.sessions) session.destroy();
  }
}
