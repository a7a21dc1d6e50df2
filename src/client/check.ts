/**
 * This module runs a task's checks on request.
 * They get a supervisor and a sandbox of their own, so they can run while the task is working.
 */
import { mkdtempSync } from 'node:fs';
import { aimed } from '../config/aimed.js';
import type { TaskSettings } from '../config/task-settings.js';
import { Commands } from '../exec/commands.js';
import { accessOf } from '../exec/network/access.js';
import { confinementOf } from '../exec/sandbox/backends.js';
import type { TaskFolder } from '../journal/folder.js';
import { earlyMaskOf } from '../journal/secrets.js';
import { removeTree } from '../os/files.js';
import type { CheckResult } from '../protocol/task.js';
import { account } from '../tools/shell/account.js';
import { unattended } from '../tools/shell/unattended.js';

export async function checkNow(
  folder: TaskFolder,
  settings: TaskSettings,
  signal: AbortSignal | undefined,
): Promise<CheckResult[]> {
  const { workspace, checks, checkTimeoutS } = settings;
  const own = mkdtempSync(folder.file('by-hand-'));
  const commands = new Commands(own);
  const results: CheckResult[] = [];
  const stop = (): void => void commands.stop(commands.running().map(({ key }) => key));
  signal?.addEventListener('abort', stop);
  try {
    for (const [index, command] of checks.entries()) {
      if (signal?.aborted) break;
      const finished = await commands.run(`${index}`, {
        argv: ['bash', '-c', '--', aimed(command, settings.policy)],
        cwd: workspace,
        env: { ...unattended(settings.env, command, workspace), WORKSPACE: workspace, PWD: workspace },
        timeoutS: checkTimeoutS,
        confinement: confinementOf(settings, []),
        access: accessOf(settings, folder.path, 'own'),
      });
      const { exitCode, output } = account(finished, undefined);
      results.push({ command, passed: exitCode === 0, exitCode, output: earlyMaskOf(folder, settings).text(output) });
    }
    return results;
  } finally {
    signal?.removeEventListener('abort', stop);
    await commands.stopAll();
    removeTree(own);
  }
}
