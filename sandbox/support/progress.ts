/** Progress goes to standard error, so that a command's result can be captured. */
export function say(message: string): void {
  process.stderr.write(`${message}\n`);
}

/** Announces a slow step with its expected wait, and shows that it is still alive every minute. */
export async function step<T>(title: string, expected: string, work: () => Promise<T>): Promise<T> {
  const start = Date.now();
  const elapsed = (): string => `${Math.round((Date.now() - start) / 1000)} s`;
  say(`${title} (about ${expected})`);
  const heartbeat = setInterval(() => say(`  ${elapsed()} so far`), 60_000);
  try {
    const result = await work();
    say(`  done in ${elapsed()}`);
    return result;
  } finally {
    clearInterval(heartbeat);
  }
}
