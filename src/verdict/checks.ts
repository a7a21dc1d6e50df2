/**
 * Runs one check to its verdict.
 * A check is an observer: it may say "not yet", and it is run again if it is interrupted.
 */
import { aimed } from '../config/aimed.js';
import { needsOwnProof } from '../config/task-kind.js';
import type { TaskSettings } from '../config/task-settings.js';
import type { StoredTask } from '../journal/task.js';
import { removeFile } from '../os/files.js';
import { DEFAULT_PATIENCE } from '../protocol/actions.js';
import { ToolError } from '../protocol/errors.js';
import { type Halt, isHalt, STALE } from '../protocol/halt.js';
import type { EntryOf } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import type { CheckResult } from '../protocol/task.js';
import { clip, oneLine } from '../text/strings.js';
import type { TaskSnapshots } from '../workspace/task-snapshots.js';
import { noteCheckTime } from './check-times.js';
import { countsIn } from './counts.js';
import { type CommandResult, observe, type TryResult } from './observer.js';
import { runSeeingThroughPipes } from './pipes.js';
import { checkProtected } from './protect.js';
import { whyCannotRun } from './runnable.js';
import { treeOf } from './tree.js';

const MAX_CHECK_OUTPUT = 12_000;

export type Check = Pick<EntryOf<'check'>, 'of' | 'command' | 'step'>;

/** What running a check needs. */
export interface CheckContext {
  task: StoredTask;
  snapshots: TaskSnapshots;
  shell: {
    commands: { orphanedDirtyMarkers(): string[] };
    run(
      key: string,
      script: { bash: string },
      options: { timeoutS: number },
    ): Promise<CommandResult & { timedOut: boolean }>;
  };
}

/** The check of protected files comes last, since another check could change them. */
export function goalChecks(settings: TaskSettings): Check[] {
  const checks = settings.checks.map((command): Check => ({ of: 'goal', command }));
  const protects = Object.keys(settings.protect).length > 0;
  return protects ? [...checks, { of: 'protect', command: 'protected files are unchanged' }] : checks;
}

/** Gives the journal's verdict on each check of the goal at a turn, where there is one. */
export function goalVerdicts({ settings, journal, mask }: StoredTask, turn: number): (EntryOf<'check'> | undefined)[] {
  return goalChecks(settings).map(({ command }, index) => {
    const verdict = journal.get('check', keys.goalCheck(turn, index + 1));
    // An amendment may have put another check at this index, so the commands are compared.
    // The journal stores a command masked, with the secrets that were known then.
    return verdict && mask.text(verdict.command) === mask.text(command) ? verdict : undefined;
  });
}

/** Runs a check once for its key, and journals the verdict. `elsewhere` runs one that is not run in the workspace. */
export async function runCheck(
  { task, snapshots, shell }: CheckContext,
  key: string,
  turn: number,
  check: Check,
  elsewhere?: () => Promise<TryResult>,
): Promise<EntryOf<'check'> | Halt> {
  const done = task.journal.get('check', key);
  if (done) return done;
  await snapshots.start();
  // The work is flushed first, so that a power cut cannot leave a verdict without the work that it judged.
  const flushed = (await snapshots.flush()) && shell.commands.orphanedDirtyMarkers().length === 0;
  const tree = await treeUnder({ task, snapshots }, check);
  const checkingKey = keys.checking(key);
  const command = oneLine(check.command, 200);
  const observed = await observe(task, { key, label: `check: ${command}`, ...DEFAULT_PATIENCE }, async (tryKey) => {
    if (!task.journal.has(checkingKey)) task.note({ type: 'checking', key: checkingKey, turn, command, flushed });
    const outcome = await (elsewhere?.() ??
      (check.of === 'protect' ? checkProtected(task, snapshots) : runCommand({ task, shell }, tryKey, check)));
    // An interrupted check is run again, and the work before it was flushed,
    // so the model need not be told of the crash.
    if (outcome.verdict === 'interrupted' && task.journal.get('checking', checkingKey)?.flushed)
      shell.commands.orphanedDirtyMarkers().forEach(removeFile);
    // "Not yet" is a failure before any work has begun, and for a step that was finished long ago.
    const isPointlessToWait = check.of === 'baseline' || check.of === 'tick';
    return isPointlessToWait && outcome.verdict === 'not_yet' ? { ...outcome, verdict: 'fail' } : outcome;
  });
  if (isHalt(observed)) return observed;
  const { verdict, message, exitCode = null } = observed;
  const ended = Date.now();
  const began = task.journal.get('checking', checkingKey)?.at ?? ended;
  noteCheckTime(task, check.of, [began, ended]);
  const result = {
    ...check,
    passed: verdict === 'pass',
    exitCode,
    output: clip(message, MAX_CHECK_OUTPUT),
  };
  const warning = check.of === 'baseline' && baselineWarning(result);
  // The warning is journaled first, so that whoever sees the verdict has also seen the warning.
  if (warning) task.warn(warning);
  await task.record({ type: 'check', key, turn, tree, ...result, counts: countsIn(message), ms: ended - began });
  return task.journal.get('check', key) ?? STALE;
}

/** The stages of a proof run on its candidate. A check of the goal runs on the files as they are. */
async function treeUnder(
  { task, snapshots }: Pick<CheckContext, 'task' | 'snapshots'>,
  { of }: Check,
): Promise<string | undefined> {
  if (['delivery', 'clean_room', 'old_source', 'holdout'].includes(of)) return task.state.proof?.tree;
  if ((of !== 'goal' && of !== 'baseline') || !needsOwnProof(task.settings)) return undefined;
  return snapshots.inspect(async (tracker) => (tracker.log.start ? treeOf(task, tracker) : undefined));
}

async function runCommand(
  { task, shell }: Pick<CheckContext, 'task' | 'shell'>,
  key: string,
  { of, command }: Check,
): Promise<TryResult> {
  const { checkTimeoutS: timeoutS, workspace, policy } = task.settings;
  const run = async (bash: string): Promise<CommandResult> => {
    const ran = await shell.run(key, { bash: aimed(bash, policy) }, { timeoutS });
    if (ran.timedOut && (of === 'goal' || of === 'baseline')) task.warn(neverEnded(command, ran.output, task.settings));
    return ran;
  };
  try {
    return await runSeeingThroughPipes(command, workspace, run);
  } catch (error) {
    if (error instanceof ToolError) return { verdict: 'fail', message: error.message };
    throw error;
  }
}

function neverEnded(command: string, output: string, { id, checkTimeoutS }: TaskSettings): string {
  const why = countsIn(output)
    ? 'Its tests had finished, so it may be in watch mode, and then it can never pass.'
    : 'If it watches for changes or starts a server, it can never pass.';
  return `This check timed out after ${checkTimeoutS} s: ${command}\n${why}\nTo correct it: dogged amend ${id} --check "…". If it is only slow, raise --check-timeout.`;
}

export function baselineWarning(before: CheckResult): string | undefined {
  const why = whyCannotRun(before);
  return (
    why &&
    `This check cannot run as things stand: ${before.command}\n${why}\nUnless the task is to mend that, cancel it and correct the check.`
  );
}
