/** This module reads what a task's commands are doing right now, from their claims and their spooled output. */
import { endOfSpool } from '../exec/capture.js';
import { Claims } from '../exec/claims.js';
import type { TaskFolder } from '../journal/folder.js';
import { earlyMaskOf } from '../journal/secrets.js';
import type { TaskStatus } from '../journal/status.js';
import { keys } from '../protocol/keys.js';
import type { RunningCommand } from '../protocol/task.js';
import { asShown } from '../text/strings.js';

const TAIL = { lines: 10, width: 400 };

function runningIn(folder: TaskFolder): RunningCommand[] {
  const claims = new Claims(folder.path);
  const running = claims.running();
  if (running.length === 0) return [];
  const mask = earlyMaskOf(folder);
  return running.map(({ key, label = '', at = 0 }) => {
    const lines = mask
      .text(asShown(endOfSpool(claims.spool(key))))
      .trimEnd()
      .split('\n');
    return {
      task: folder.id,
      key,
      isJob: keys.isJob(key),
      command: mask.text(label),
      startedAt: new Date(at).toISOString(),
      tail: lines
        .slice(-TAIL.lines)
        .map((line) => line.slice(0, TAIL.width).toWellFormed())
        .join('\n'),
    };
  });
}

const idsIn = ({ id, subTasks }: TaskStatus): string[] => [id, ...subTasks.flatMap(idsIn)];

export function withCommands(status: TaskStatus, folder: TaskFolder): TaskStatus {
  const commands = folder.others(idsIn(status)).flatMap(runningIn);
  return commands.length > 0 ? { ...status, commands } : status;
}
