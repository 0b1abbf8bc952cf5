import type { Duplex } from "node:stream";
import WebSocket from "ws";
import { objectPath, type Ref } from "../kubernetes/resources";
import type { Login } from "./kubeconfig";

/** Each message begins with its channel's number, and each channel with the port's. */
const [DATA, ERRORS, PORT_BYTES] = [0, 1, 2];

/** Joins a connection to a port on a pod's loopback, through the cluster's API. Settles when either side has ended. */
export async function forward(login: Login, pod: Ref, port: number, local: Duplex): Promise<void> {
  const { options } = await login.authorize();
  const url = `${login.server}${objectPath("Pod", pod)}/portforward?ports=${port}`;
  const remote = new WebSocket(url, "v4.channel.k8s.io", options as WebSocket.ClientOptions);
  const begun = new Set<number>();
  await new Promise<void>((resolve, reject) => {
    remote.on("error", reject).on("close", () => resolve());
    remote.on("open", () => local.on("data", (chunk: Buffer) => remote.send(Buffer.concat([Buffer.of(DATA), chunk]))));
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
