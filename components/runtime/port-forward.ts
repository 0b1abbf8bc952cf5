/** Streams to a pod, through its cluster's API. */
import { once } from "node:events";
import type { Duplex } from "node:stream";
import WebSocket from "ws";
import { objectPath, type Ref } from "../kubernetes/resources";
import type { Login } from "./kubeconfig";

/** Each message begins with its channel's number, and each channel with the port's. */
const [DATA, ERRORS, PORT_BYTES] = [0, 1, 2];

const STDOUT = 1;
const HANDSHAKE_MS = 15_000;

async function open(login: Login, path: string): Promise<WebSocket> {
  const { options } = await login.authorize();
  return new WebSocket(login.server + path, "v4.channel.k8s.io", {
    ...(options as WebSocket.ClientOptions),
    handshakeTimeout: HANDSHAKE_MS,
  });
}

/** What a command in a pod's only container prints. */
export async function execute(login: Login, pod: Ref, command: readonly string[]): Promise<string> {
  const query = new URLSearchParams([["stdout", "true"], ...command.map((word) => ["command", word])]);
  const remote = await open(login, `${objectPath("Pod", pod)}/exec?${query.toString()}`);
  let output = "";
  remote.on("message", (message: Buffer) => (output += message[0] === STDOUT ? String(message.subarray(1)) : ""));
  await once(remote, "close", { signal: AbortSignal.timeout(2 * HANDSHAKE_MS) }).finally(() =>
    remote.on("error", () => undefined).terminate(),
  );
  return output;
}

/** Joins a connection to a port on a pod's loopback, through the cluster's API. Settles when either side has ended. */
export async function forward(login: Login, pod: Ref, port: number, local: Duplex): Promise<void> {
  const remote = await open(login, `${objectPath("Pod", pod)}/portforward?ports=${port}`);
  const begun = new Set<number>();
  await new Promise<void>((resolve, reject) => {
    remote.on("error", reject).on("close", () => resolve());
    const send = (chunk: Buffer) => {
      local.pause();
      remote.send(Buffer.concat([Buffer.of(DATA), chunk]), () => local.resume());
    };
    remote.on("open", () => local.on("data", send));
    remote.on("message", (message: Buffer) => {
      const [channel = DATA] = message;
      const content = message.subarray(begun.has(channel) ? 1 : 1 + PORT_BYTES);
      begun.add(channel);
      if (content.length === 0) return;
      if (channel === ERRORS) reject(new Error(String(content)));
      else if (!local.write(content)) remote.pause();
    });
    local.on("drain", () => remote.resume()).on("close", resolve);
  }).finally(() => {
    local.end();
    remote.terminate();
  });
}
