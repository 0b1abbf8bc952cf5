import { once } from "node:events";
import { createServer } from "node:net";
import { sandboxName } from "../layout";
import { waitFor } from "./process";

/** Runs `work` while no other command changes this sandbox. The lock is an abstract socket, so it cannot go stale. */
export async function exclusively<T>(work: () => Promise<T>): Promise<T> {
  const lock = createServer();
  await waitFor("another sandbox command to finish", 600, async () => {
    await once(lock.listen(`\0${sandboxName}`), "listening");
    return true;
  });
  try {
    return await work();
  } finally {
    lock.close();
  }
}
