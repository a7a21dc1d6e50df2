/**
 * Tells the time that the machine slept from the time that it worked, so that no time limit counts a closed lid.
 * Node has no clock that stops in sleep on every system, so a sleep is a gap between two ticks of a timer.
 */
import { uptime } from 'node:os';

const TICK_MS = 1000;
/** A busy process can miss a few ticks. */
const SHORTEST_SLEEP_MS = 5000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const sleeps: { from: number; to: number }[] = [];
let watch: { began: number; bootedAt: number; lastTick: number } | undefined;

function tick(): void {
  if (!watch) return;
  const now = Date.now();
  if (now - watch.lastTick > SHORTEST_SLEEP_MS) sleeps.push({ from: watch.lastTick + TICK_MS, to: now });
  watch.lastTick = now;
}

export function watchForSleep(): void {
  if (watch) return;
  const now = Date.now();
  watch = { began: now, bootedAt: now - uptime() * 1000, lastTick: now };
  setInterval(tick, TICK_MS).unref();
}

/**
 * Gives the milliseconds that the machine has slept since `time`, as far as this process has watched.
 * If it was switched off since, nothing of ours ran until this process began, so all of that counts too.
 */
export function asleepSince(time: number): number {
  tick();
  const switchedOff = watch && time < watch.bootedAt ? watch.began - time : 0;
  return sleeps.reduce((sum, { from, to }) => sum + Math.max(0, to - Math.max(from, time)), switchedOff);
}

export const awakeSince = (time: number): number => Date.now() - time - asleepSince(time);

/** Calls `then` once the machine has been awake for `ms`. Returns a function that calls it off. */
export function afterAwakeFor(ms: number, then: () => void): () => void {
  watchForSleep();
  const began = Date.now();
  const arm = (left: number): NodeJS.Timeout => setTimeout(check, Math.min(left, LONGEST_TIMER_MS)).unref();
  const check = (): void => {
    const left = ms - awakeSince(began);
    if (left > 0) timer = arm(left);
    else then();
  };
  let timer = arm(ms);
  return () => clearTimeout(timer);
}

/** This is `AbortSignal.timeout`, without the time that the machine sleeps. */
export function awakeTimeout(ms: number): AbortSignal {
  const controller = new AbortController();
  afterAwakeFor(ms, () => controller.abort(new DOMException('The operation timed out.', 'TimeoutError')));
  return controller.signal;
}
