import { UsageError } from '../../protocol/errors.js';
import { connect } from '../connect.js';
import type { ViewFlags } from '../flags.js';
import { type GoalFlags, wholeTask } from '../goal.js';
import { EXIT, json, print, tell } from '../output.js';
import { interruption } from '../signals.js';
import { watch } from '../watch.js';

export async function run(
  words: string[],
  flags: GoalFlags & ViewFlags & { detach?: boolean; ephemeral?: boolean },
): Promise<number> {
  const { detach, ephemeral } = flags;
  if (ephemeral && detach) throw new UsageError('An --ephemeral engine ends with this command, so it cannot --detach.');
  const options = await wholeTask(words, flags);
  const interrupt = interruption();
  const dogged = connect(tell, ephemeral);
  try {
    const starting = 'pool' in options ? dogged.send(options) : dogged.start(options, interrupt);
    const task = await starting.catch((error) => (interrupt.aborted ? undefined : Promise.reject(error)));
    if (!task) return EXIT.cancelled;
    if (!detach) return await watch(task, { ...flags, owned: true, interrupt, after: flags.json ? 0 : 1 });
    await print(flags.json ? json({ type: 'started', id: task.id, ui: task.uiUrl ?? null }) : task.id);
    return 0;
  } finally {
    await dogged.close();
  }
}
