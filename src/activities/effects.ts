import { setMaxListeners } from 'node:events';

export const CLOSING = 'close';

/** What is under way for one task, by key. */
export class Effects {
  private closing = new AbortController();
  private readonly underWay = new Map<string, Promise<unknown>>();

  /** Aborted when the task closes, and only then. */
  get signal(): AbortSignal {
    setMaxListeners(0, this.closing.signal);
    return this.closing.signal;
  }

  /** Attempts at one effect that overlap, as after a time-out, share one promise. */
  once<Value>(key: string, effect: () => Promise<Value>): Promise<Value> {
    let running = this.underWay.get(key) as Promise<Value> | undefined;
    if (!running) {
      running = effect().finally(() => this.underWay.delete(key));
      this.underWay.set(key, running);
    }
    return running;
  }

  async whenClosed(): Promise<void> {
    await Promise.allSettled([this.underWay.get(CLOSING)]);
  }

  /** For `close`: aborts all else that is under way, and waits for it to end. */
  async abort(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled([...this.underWay].flatMap(([key, running]) => (key === CLOSING ? [] : [running])));
    this.closing = new AbortController();
  }
}
