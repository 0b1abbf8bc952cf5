/** A copy: a throwaway etcd with a shoot's data, and the shoot's own API server in front. It ends with its pod's first process. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { reasonOf } from "../programs";
import { keys, open } from "../surroundings";
import { encryptionWith } from "./api-server";
import { Backups } from "./backups";
import { Front } from "./front";
import { type Import, importSnapshot } from "./import";
import { type Asked, FRONT_PORT, type Order, ORDER_FOLDER, type Questions, Refusal, REHEARSAL_FILES } from "./order";
import { type Rehearsal, rehearse } from "./rehearsal";
import { answer, type Verification, verify } from "./tasks";

type Request = Asked[keyof Questions] | Verification | Rehearsal | Import;

function listening({ tokenHash }: { tokenHash: string }): Front {
  const front = new Front(tokenHash);
  front.server.listen(FRONT_PORT, "127.0.0.1");
  return front;
}

/** Resolves with what is printed. A copy that is read gives its answer through its front instead. */
async function run(order: Order<Request>): Promise<object | void> {
  const { request } = order;
  const { snapshot, encryption } = REHEARSAL_FILES;
  if (request.task === "import")
    return listening(request)
      .receive(snapshot)
      .then(() => importSnapshot(request, snapshot));
  if (request.task === "rehearse") {
    const { imported } = request;
    if (imported) await listening(imported).receive(snapshot);
    return rehearse(
      { ...order, request },
      snapshot,
      imported ? encryptionWith([imported.key]) : readFileSync(encryption, "utf8"),
    );
  }

  const { copiesKeys, ...access } = { ...open(), keys: keys() };
  if (request.task === "verify") return verify(new Backups(access, order), request, copiesKeys);

  const front = listening(request);
  const backups = new Backups(access, order, (progress) => (front.state = { progress }));
  answer(backups, request, (result, api) => {
    if (api && "time" in result) front.leadTo(api, `shoot ${request.shoot} as it was at ${result.time}`);
    front.state = { answer: result };
    return front.abandoned;
  }).catch((error: unknown) => (front.state = { error: reasonOf(error), isRefusal: error instanceof Refusal }));
  return front.abandoned;
}

// As a container's first process, it would ignore the signal.
process.on("SIGTERM", () => process.exit(1));

run(JSON.parse(readFileSync(join(ORDER_FOLDER, "order.json"), "utf8")) as Order<Request>)
  .then((result) => process.stdout.write(`${JSON.stringify(result ?? {})}\n`, () => process.exit(0)))
  .catch((error) => process.stderr.write(`${reasonOf(error)}\n`, () => process.exit(1)));
