/**
 * Forwards a loopback port to a shoot. Usage: main.ts HOST PORT
 * It runs in the sandbox's network, and is handed a listening socket that still belongs to the host's.
 */
import { connect, createServer, type AddressInfo, type Server, type Socket } from "node:net";

const [host, port] = process.argv.slice(2);

function forward(client: Socket): void {
  const upstream = connect({ host, port: Number(port), noDelay: true });
  client.setNoDelay().pipe(upstream).pipe(client);
  client.on("error", () => upstream.destroy());
  upstream.on("error", () => client.destroy());
}

process.once("message", (_, handle) => {
  const outside = (handle as Server).on("connection", forward);
  // The same port inside, so that one kubeconfig serves in both places.
  createServer(forward).listen((outside.address() as AddressInfo).port, "127.0.0.1", () => process.send?.("listening"));
});
