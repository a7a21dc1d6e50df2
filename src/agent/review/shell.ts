/**
 * The reviewer's commands run in a checkout of their own, which is made for the first of them and thrown away when the
 * part ends. The worker only remembers it, so after a crash there is a new one.
 */
import { join } from 'node:path';
import type { TaskSettings } from '../../config/task-settings.js';
import type { StoredTask } from '../../journal/task.js';
import { isDiskFull, lstatOrNothing } from '../../os/files.js';
import { DEFAULT_TIMEOUT_S } from '../../protocol/actions.js';
import { DoggedError, ToolError } from '../../protocol/errors.js';
import { keys } from '../../protocol/keys.js';
import { copyOf, discardCopy } from '../../tools/shell/copy.js';
import type { Toolkit } from '../../tools/toolkit.js';
import { goalVerdicts } from '../../verdict/checks.js';
import type { Copy } from '../../verdict/clean-room.js';
import type { Part } from './parts.js';

/** A command may take this many times as long as the checks did, since the checkout's caches are cold. */
const SLOWER_THAN_CHECKS = 3;
const UNKNOWN = 'Outcome unknown: a crash interrupted this command, and it was not run again. Its checkout is gone.';
const NEW_CHECKOUT = '[This ran in a new checkout. What your earlier commands changed or started is gone.]';

const checkouts = new WeakMap<StoredTask, { of: string; settings: TaskSettings; copy: Copy }>();

/**
 * With no sandbox, nothing hides a held-out folder from a command.
 * And if `.git` only points to a repository, the copy's git would change the person's index, branches and stash.
 */
export function canKeepApart({ policy, holdout, workspace }: TaskSettings): boolean {
  if (policy.mode !== 'off') return true;
  const git = lstatOrNothing(join(policy.checkout?.path ?? workspace, '.git'));
  return holdout?.folder === undefined && (git?.isDirectory() ?? true);
}

/** The reviewer may read what the task may write, and has no use for the person's SSH agent. */
function reviewersSettings(task: StoredTask): TaskSettings {
  const { settings, state } = task;
  const { policy } = settings;
  const checksS = goalVerdicts(task, state.turn).reduce((sum, check) => sum + (check?.ms ?? 0), 0) / 1000;
  const timeoutS = Math.max(DEFAULT_TIMEOUT_S, Math.ceil(checksS * SLOWER_THAN_CHECKS));
  return {
    ...settings,
    checkTimeoutS: Math.min(settings.checkTimeoutS, timeoutS),
    policy: { ...policy, allowRead: [...policy.allowRead, ...policy.allowWrite], allowWrite: [], sshAgent: undefined },
  };
}

/** Stops and removes the checkout of the latest answer's review, including one that a dead worker left. */
export async function discardCheckout(task: StoredTask): Promise<void> {
  checkouts.delete(task);
  if (task.journal.has(keys.reviewBrief(task.state.turn, 1))) await discardCopy(task.folder.path);
}

/** New settings get a new checkout, since they may confine commands more tightly. */
async function checkoutFor(
  { task, snapshots }: Toolkit,
  part: Part,
  signal: AbortSignal,
): Promise<{ copy: Copy; isNew: boolean }> {
  const { settings, state, folder } = task;
  const of = keys.reviewBrief(state.turn, part.number);
  const kept = checkouts.get(task);
  if (kept?.of === of && kept.settings === settings) return { copy: kept.copy, isNew: false };
  // A checkout is listed through the store of snapshots, which a task that has changed nothing does not have yet.
  snapshots.shared.objects.repair();
  const copy = copyOf(reviewersSettings(task), folder.path, signal, { tree: settings.reviewed });
  await copy.make([]).catch((error) => {
    // A full disk is waited out. After any other failure, the reviewer can still read.
    if (!(error instanceof DoggedError) || isDiskFull(error) || signal.aborted) throw error;
    throw new ToolError(`Not run: your copy of the workspace could not be made. ${error.message}`);
  });
  checkouts.set(task, { of, settings, copy });
  return { copy, isNew: true };
}

/** The start is journaled first, so that no command starts twice. */
export async function runCommand(
  { tools, part, key, signal }: { tools: Toolkit; part: Part; key: string; signal: AbortSignal },
  command: string,
): Promise<string> {
  const { task } = tools;
  const { policy, workspace } = task.settings;
  const hasStarted = (call: { key: string }): boolean => task.journal.has(keys.intent(call.key));
  if (hasStarted({ key })) return discardCheckout(task).then(() => UNKNOWN);
  if (command.includes('\0')) throw new ToolError('A command cannot hold a NUL character.');
  if (policy.mode === 'off' && command.includes(workspace))
    throw new ToolError('Not run: that path is the real workspace. Use relative paths, which are in your copy.');
  const isFirst = !part.exchanges.some(({ calls }) => calls.some(hasStarted));
  const { copy, isNew } = await checkoutFor(tools, part, signal);
  await task.record({ type: 'intent', key: keys.intent(key), intent: true });
  const { output } = await copy.run(key, command);
  return isNew && !isFirst ? `${NEW_CHECKOUT}\n${output}` : output;
}
