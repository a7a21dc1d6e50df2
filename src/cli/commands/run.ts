import { existsSync } from 'node:fs';
import { UsageError } from '../../protocol/errors.js';
import { connect } from '../connect.js';
import { type TaskFlags, taskOptions, type ViewFlags } from '../flags.js';
import { textFrom, wordsOrInput } from '../input.js';
import { EXIT, json, print } from '../output.js';
import { interruption } from '../signals.js';
import { watch } from '../watch.js';

const isGoal = (text: string): boolean => /\s/.test(text) && !/\.gguf$/i.test(text) && !existsSync(text);

export async function run(
  words: string[],
  flags: TaskFlags & ViewFlags & { file?: string; detach?: boolean },
): Promise<number> {
  // In `run --local "a goal"`, the flag has taken the goal for its model.
  if (words.length === 0 && flags.file === undefined && typeof flags.local === 'string' && isGoal(flags.local))
    return run([flags.local], { ...flags, local: true });
  if (flags.file !== undefined && words.length > 0)
    throw new UsageError('Give the goal as an argument or with --file, not both.');
  const goal = flags.file === undefined ? await wordsOrInput(words) : await textFrom(flags.file);
  if (!goal.trim())
    throw new UsageError('The goal is empty. For example: dogged run "fix the failing test" --check "npm test"');
  const options = { ...(await taskOptions(flags)), goal };
  const interrupt = interruption();
  const task = await connect()
    .start(options, interrupt)
    .catch((error) => (interrupt.aborted ? undefined : Promise.reject(error)));
  if (!task) return EXIT.cancelled;
  if (!flags.detach) return watch(task, { ...flags, owned: true, interrupt, after: flags.json ? 0 : 1 });
  await print(flags.json ? json({ type: 'started', id: task.id, ui: task.uiUrl ?? null }) : task.id);
  return 0;
}
