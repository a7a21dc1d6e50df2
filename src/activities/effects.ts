import { setMaxListeners } from 'node:events';

export const CLOSING = 'close';

/** This class tracks the effects that are under way for one task, by key. */
export class Effects {
  private closing = new AbortController();
  private readonly underWay = new Map<string, Promise<unknown>>();

  /** This signal is aborted when the task closes, and only then. */
  get signal(): AbortSignal {
    setMaxListeners(0, this.closing.signal);
    return this.closing.signal;
  }

  /** Runs an effect. A retry that overlaps it, as after a time-out, shares the same promise. */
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

  /** Aborts every effect but `close` itself, which calls this, and waits for them to end. */
  async abort(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled([...this.underWay].flatMap(([key, running]) => (key === CLOSING ? [] : [running])));
    this.closing = new AbortController();
  }
}
