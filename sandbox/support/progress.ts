/** Progress goes to standard error, so that a command's result can be captured. */
export function say(message: string): void {
  process.stderr.write(`${message}\n`);
}

type Report = (progress: () => string) => void;

/** Announces a slow step with its expected wait, and says every 20 seconds how far it has got. */
export async function step<T>(title: string, expected: string, work: (report: Report) => Promise<T>): Promise<T> {
  let progress = () => "still working";
  const start = Date.now();
  const elapsed = (): string => `${Math.round((Date.now() - start) / 1000)} s`;
  say(`${title} (about ${expected})`);
  const heartbeat = setInterval(() => say(`  ${elapsed()}: ${progress()}`), 20_000);
  try {
    const result = await work((describe) => (progress = describe));
    say(`  done in ${elapsed()}`);
    return result;
  } finally {
    clearInterval(heartbeat);
  }
}
