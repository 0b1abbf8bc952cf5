/**
 * Some of the tasks may never come: they may have failed, or been done by an earlier run. Where the run has been slow so far they
 * are more likely late, and batches that break up would make it slower still.
 */
function patienceMs(): number {
  return Math.min(Math.max(2, process.uptime() / 5), 20) * 1000;
}

/** Makes tasks that arrive one by one start together, and finish together. */
export class Batches {
  private running = 0;
  private readonly starting = new Meeting((count) => (this.running += count));
  private readonly finishing = new Meeting(() => (this.running = 0));

  /** Resolves once `size` tasks wait to start. */
  start(size: number): Promise<void> {
    return this.starting.attend(size);
  }

  /** Resolves once all that have started wait to finish. */
  finish(): Promise<void> {
    return this.finishing.attend(this.running);
  }
}

/** Holds those who come until they are enough, or nobody else comes. */
class Meeting {
  private readonly waiting: (() => void)[] = [];
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly onEnd: (count: number) => void) {}

  attend(enough: number): Promise<void> {
    return new Promise((resolve) => {
      clearTimeout(this.timer);
      if (this.waiting.push(resolve) >= enough) this.end();
      else this.timer = setTimeout(() => this.end(), patienceMs());
    });
  }

  private end(): void {
    this.onEnd(this.waiting.length);
    for (const resolve of this.waiting.splice(0)) resolve();
  }
}
