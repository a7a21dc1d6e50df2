import type { AnyTask } from '../../client.js';
import { findAll } from '../connect.js';
import { EXIT, json, print, tell } from '../output.js';
import { interruption } from '../signals.js';
import { conclude } from '../watch.js';

/** A timer cannot be set for longer. */
const LONGEST_MS = 2 ** 31 - 1;

function after(ms: number, stop: AbortController): void {
  setTimeout(() => (ms > LONGEST_MS ? after(ms - LONGEST_MS, stop) : stop.abort()), Math.min(ms, LONGEST_MS)).unref();
}

/** The exit code is that of the first task, in the order given, that did not end well. A time-out takes precedence. */
export async function wait(ids: string[], flags: { json?: boolean; timeout?: number }): Promise<number> {
  const interrupt = interruption();
  const late = new AbortController();
  const tasks = await findAll(ids);
  if (flags.timeout) after(flags.timeout * 1000, late);
  let printing: Promise<unknown> = Promise.resolve();

  const waitFor = async (task: AnyTask): Promise<number | undefined> => {
    const prefix = tasks.length > 1 ? `${task.id}: ` : '';
    for await (const event of task.events({ after: Infinity, signal: AbortSignal.any([interrupt, late.signal]) })) {
      if (event.type === 'notice') tell(prefix + event.message);
      if (event.type !== 'result') continue;
      const printed = printing.then(async () => {
        if (flags.json) await print(json(event));
        else if (prefix) tell(prefix.trim());
        return conclude(task, event, flags);
      });
      printing = printed;
      return printed;
    }
    return undefined;
  };
  const codes = await Promise.all(tasks.map(waitFor));
  const open = tasks.filter((_, index) => codes[index] === undefined).map(({ id }) => id);
  if (open.length === 0) return codes.find(Boolean) ?? 0;
  if (interrupt.aborted) return EXIT.cancelled;
  if (flags.json) await print(json({ type: 'timeout', ids: open }));
  tell(`The time is up, and nothing was cancelled. Still at work: ${open.join(', ')}`);
  return EXIT.timeout;
}
