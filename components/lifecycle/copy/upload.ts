import { createHash, randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import { request } from "node:http";
import { duplexPair } from "node:stream";
import { FRONT_PORT, SNAPSHOT_PATH } from "../../../agent/copy/order";
import type { Ref } from "../../kubernetes/resources";
import type { KubeApi } from "../../runtime/api";
import { forward } from "../../runtime/port-forward";
import { failOn, waitUntil } from "../../runtime/wait";

const LISTEN_SECONDS = 30;

/** A copy knows only the hash, so reading its pod or its Secret gives no way in. */
export function newToken(): { token: string; tokenHash: string } {
  const token = randomBytes(32).toString("hex");
  return { token, tokenHash: createHash("sha256").update(token).digest("hex") };
}

/** Sends a snapshot from this machine to a copy that waits for one. */
export async function upload(seed: KubeApi, pod: Ref, token: string, file: string): Promise<void> {
  const send = () =>
    new Promise<void>((resolve, reject) => {
      const [near, far] = duplexPair();
      forward(seed.rest.login, pod, FRONT_PORT, far).catch(reject);
      const options = {
        method: "PUT",
        path: SNAPSHOT_PATH,
        headers: { authorization: `Bearer ${token}` },
        createConnection: () => near,
      };
      const sending = request(options, ({ statusCode }) => {
        far.destroy();
        return statusCode === 200 ? resolve() : reject(new Error(`the copy answers ${statusCode}`));
      });
      createReadStream(file).on("error", reject).pipe(sending.on("error", reject));
    });
  const problem = await waitUntil(LISTEN_SECONDS, async () => void (await send()));
  failOn(problem, (reason) => `the snapshot cannot be sent to the seed, whose user needs pods/portforward: ${reason}`);
}
