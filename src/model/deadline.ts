import { NEVER_MS } from './http.js';

/** Aborts a request when its time is up. Each call of `set` replaces the time that was left. */
export class Deadline {
  readonly controller = new AbortController();
  #timer: NodeJS.Timeout | undefined;

  get passed(): boolean {
    return this.controller.signal.aborted;
  }

  set(ms: number): void {
    this.clear();
    this.#timer = setTimeout(() => this.controller.abort(), Math.min(ms, NEVER_MS)).unref();
  }

  clear(): void {
    clearTimeout(this.#timer);
  }
}
