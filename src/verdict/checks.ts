/**
 * Running one check to its verdict.
 * It is an observer: it may say "not yet", and if it is interrupted it is run again.
 */

import { join } from 'node:path';
import type { OpenTask } from '../activities/open-task.js';
import { hashFile } from '../os/hash.js';
import { DEFAULT_PATIENCE } from '../protocol/actions.js';
import { type Halt, STALE } from '../protocol/halt.js';
import type { EntryOf } from '../protocol/journal.js';
import { clip, oneLine } from '../text/strings.js';
import { isHalt } from '../tools/action-tool.js';
import { ToolError } from '../tools/tool.js';
import { snapshotStart } from '../workspace/task-snapshots.js';
import { type Look, lookOf, observe } from './observer.js';

const CHECK_OUTPUT = 12_000;

export type Check = Pick<EntryOf<'check'>, 'of' | 'command' | 'step'>;

export async function runCheck(
  task: OpenTask,
  key: string,
  turn: number,
  check: Check,
): Promise<EntryOf<'check'> | Halt> {
  const done = task.journal.get('check', key);
  if (done) return done;
  await snapshotStart(task);
  const checkingKey = `${key}.checking`;
  const command = oneLine(check.command, 200);
  const observed = await observe(task, { key, label: `check: ${command}`, ...DEFAULT_PATIENCE }, async (tryKey) => {
    if (!task.journal.has(checkingKey)) task.note({ type: 'checking', key: checkingKey, turn, command });
    const look = check.of === 'protect' ? await unchanged(task) : await runCommand(task, tryKey, check.command);
    // Before any work there is nothing to wait for.
    return check.of === 'baseline' && look.verdict === 'not_yet' ? { ...look, verdict: 'fail' } : look;
  });
  if (isHalt(observed)) return observed;
  const { verdict, message, exitCode = null } = observed;
  const ms = Date.now() - (task.journal.get('checking', checkingKey)?.at ?? Date.now());
  await task.record({
    type: 'check',
    key,
    turn,
    ...check,
    passed: verdict === 'pass',
    exitCode,
    output: clip(message, CHECK_OUTPUT),
    ms,
  });
  if (check.of === 'baseline' && verdict === 'pass') {
    task.warn(`This check already passes before any work, so it cannot show that the goal is met: ${check.command}`);
  }
  return task.journal.get('check', key) ?? STALE;
}

async function runCommand(task: OpenTask, key: string, command: string): Promise<Look> {
  try {
    return lookOf(await task.shell.run(key, { bash: command }, { timeoutS: task.settings.checkTimeoutS }));
  } catch (error) {
    if (error instanceof ToolError) return { verdict: 'fail', message: error.message };
    throw error;
  }
}

async function unchanged({ settings }: OpenTask): Promise<Look> {
  const changed: string[] = [];
  for (const [path, hash] of Object.entries(settings.protect)) {
    if ((await hashFile(join(settings.workspace, path))) !== hash) changed.push(path);
  }
  if (changed.length === 0) return { verdict: 'pass', message: '' };
  return {
    verdict: 'fail',
    message: `These were changed or removed. Put them back as they were:\n${changed.join('\n')}`,
  };
}
