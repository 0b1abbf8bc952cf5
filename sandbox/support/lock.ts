import { once } from "node:events";
import { createServer } from "node:net";
import { sandboxName } from "../layout";
import { waitFor } from "./process";

/** Longer than any build takes. */
const PATIENCE_SECONDS = 3600;

/** Runs `work` while nothing else holds the lock `name`. The lock is an abstract socket, so it cannot go stale. */
export async function withLock<T>(name: string, work: () => Promise<T>): Promise<T> {
  const lock = createServer();
  await waitFor("another sandbox command to finish", PATIENCE_SECONDS, async () => {
    await once(lock.listen(`\0${name}`), "listening");
    return true;
  });
  try {
    return await work();
  } finally {
    lock.close();
  }
}

/** Runs `work` while no other command changes this sandbox. */
export const exclusively = <T>(work: () => Promise<T>): Promise<T> => withLock(sandboxName, work);
