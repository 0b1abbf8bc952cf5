import { constants } from "node:os";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

let leavesSignals = false;

/** Runs `cleanUp` after `work`, also when a signal ends the command. A second signal ends it at once. */
export async function cleaningUp<T>(cleanUp: () => Promise<unknown>, work: () => Promise<T>): Promise<T> {
  const forget = () => SIGNALS.forEach((signal) => process.off(signal, end));
  function end(signal: NodeJS.Signals): void {
    if (leavesSignals) return;
    forget();
    void cleanUp().finally(() => process.exit(128 + constants.signals[signal]));
  }
  for (const signal of SIGNALS) process.on(signal, end);
  try {
    return await work();
  } finally {
    forget();
    await cleanUp();
  }
}

/** While `work` runs, signals are another program's to act on. A terminal sends Ctrl-C to it by itself. */
export async function passingSignals<T>(pass: (signal: NodeJS.Signals) => void, work: Promise<T>): Promise<T> {
  const passOn = (signal: NodeJS.Signals) => (signal === "SIGINT" && process.stdin.isTTY ? undefined : pass(signal));
  leavesSignals = true;
  for (const signal of SIGNALS) process.on(signal, passOn);
  try {
    return await work;
  } finally {
    leavesSignals = false;
    for (const signal of SIGNALS) process.off(signal, passOn);
  }
}
