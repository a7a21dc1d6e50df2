import { connect } from '../connect.js';
import { forkOptions, type TaskFlags, type ViewFlags } from '../flags.js';
import { json, print, tell } from '../output.js';
import { interruption } from '../signals.js';
import { watch } from '../watch.js';

export async function fork(
  id: string,
  words: string[],
  flags: TaskFlags & ViewFlags & { step?: number; detach?: boolean },
): Promise<number> {
  const source = connect(tell).task(id);
  const interrupt = interruption();
  const task = await source.fork({ ...forkOptions(flags), step: flags.step, message: words.join(' ') || undefined });
  if (flags.detach) {
    await print(flags.json ? json({ type: 'started', id: task.id, ui: task.uiUrl ?? null }) : task.id);
    return 0;
  }
  // The events that were copied from the source task are skipped.
  let after = 0;
  for (const event of task.log()) if (event.type === 'forked') after = event.seq - 1;
  return watch(task, { ...flags, owned: true, interrupt, after });
}
