import { aimed } from '../config/aimed.js';
import { endingOf } from '../journal/steering.js';
import { type Done, failed, PREVIEW, STALE } from '../protocol/halt.js';
import { clip, oneLine } from '../text/strings.js';
import type { OpenTask } from './open-task.js';

/** Runs `--setup` before the first snapshot, so that what it makes is no change of the task's. A resume tries it again. */
export function setUp({ task, tools, effects }: OpenTask): Promise<Done<string>> {
  return effects.once('setup', async () => {
    const { setup: command, checkTimeoutS, id, policy } = task.settings;
    const { setUpAt, resumption, turn } = task.state;
    const key = `${turn}.setup${resumption}`;
    const ending = endingOf(task);
    if (ending || !command || setUpAt) return ending ?? { value: '' };
    if (!task.journal.has(key)) {
      const began = Date.now();
      task.note({ type: 'checking', turn, command: oneLine(command, 200) });
      const bash = aimed(command, policy);
      const { status, exitCode, output } = await tools.shell.run(key, { bash }, { timeoutS: checkTimeoutS });
      if (status === 'cancelled') return endingOf(task) ?? STALE;
      await tools.snapshots.flush();
      const ran = { command, passed: status === 'success', exitCode, output: clip(output, 12_000) };
      await task.record({ type: 'setup', key, ...ran, ms: Date.now() - began });
    }
    const { passed, output = '' } = task.journal.get('setup', key) ?? {};
    return passed
      ? { value: clip(output, PREVIEW) }
      : failed('setup_failed', `--setup failed:\n${clip(output, 1000)}\nTo run it again: dogged resume ${id}`);
  });
}
