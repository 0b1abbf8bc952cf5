/** The backup agent: one program for all that a shoot's pods do with its bucket. rclone and etcd's programs are on its path. */
import { writeFileSync } from "node:fs";
import { reasonOf } from "./programs";
import { type Task, TASKS } from "./tasks";

/** The kubelet cuts a longer one. The result is then read from the log's last line. */
const TERMINATION_MESSAGE_BYTES = 2000;

const task = process.argv[2] as Task;
const stop = new AbortController();
// As a container's first process, it would ignore the signal. Only the log has something to finish.
process.on("SIGTERM", () => (task === "log" ? stop.abort() : process.exit(task === "standby" ? 0 : 1)));

(TASKS[task](stop.signal) as Promise<object | void>)
  .then((result) => {
    const text = result ? JSON.stringify(result) : "";
    if (text && text.length < TERMINATION_MESSAGE_BYTES) writeFileSync("/dev/termination-log", text);
    process.stdout.write(`${text}\n`, () => process.exit(0));
  })
  .catch((error) => process.stderr.write(`${reasonOf(error)}\n`, () => process.exit(1)));
