/**
 * Running one check to its verdict.
 * It is an observer: it may say "not yet", and if it is interrupted it is run again.
 */

import { keysOf, metricOf, type TaskSettings } from '../config/task-settings.js';
import type { StoredTask } from '../journal/task.js';
import { removeFile } from '../os/files.js';
import { DEFAULT_PATIENCE } from '../protocol/actions.js';
import { ToolError } from '../protocol/errors.js';
import { type Halt, isHalt, STALE } from '../protocol/halt.js';
import type { EntryOf } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import type { CheckResult } from '../protocol/task.js';
import { clip, oneLine, withoutKeys } from '../text/strings.js';
import type { TaskSnapshots } from '../workspace/task-snapshots.js';
import { countsIn } from './counts.js';
import { type Look, lookOf, observe, type Ran } from './observer.js';
import { unchanged } from './protect.js';
import { whyCannotRun } from './runnable.js';

const CHECK_OUTPUT = 12_000;
const SAMPLE_OUTPUT = 3000;

export type Check = Pick<EntryOf<'check'>, 'of' | 'command' | 'step'>;

/** What a check is run with. */
export interface Means {
  task: StoredTask;
  snapshots: TaskSnapshots;
  shell: {
    commands: { orphanedDirtyMarkers(): string[] };
    run(key: string, script: { bash: string }, options: { timeoutS: number }): Promise<Ran>;
  };
}

/** Protected files come last, since a check could change them. */
export function goalChecks(settings: TaskSettings): Check[] {
  const checks = settings.checks.map((command): Check => ({ of: 'goal', command }));
  const protects = Object.keys(settings.protect).length > 0;
  return protects ? [...checks, { of: 'protect', command: 'protected files are unchanged' }] : checks;
}

/** What the journal holds for each check of the goal, at a turn. */
export function goalVerdicts({ settings, journal }: StoredTask, turn: number): (EntryOf<'check'> | undefined)[] {
  return goalChecks(settings).map(({ command }, index) => {
    const verdict = journal.get('check', keys.goalCheck(turn, index + 1));
    // An amendment may have put another check in its place. The journal has a command without the model's key.
    return verdict?.command === withoutKeys(command, keysOf(settings)) ? verdict : undefined;
  });
}

/** `elsewhere` runs a check that is not run in the workspace. */
export async function runCheck(
  { task, snapshots, shell }: Means,
  key: string,
  turn: number,
  check: Check,
  elsewhere?: () => Promise<Look>,
): Promise<EntryOf<'check'> | Halt> {
  const done = task.journal.get('check', key);
  if (done) return done;
  await snapshots.start();
  // Beforehand, so that no power cut leaves a verdict without the work that it was about.
  const flushed = (await snapshots.flush()) && shell.commands.orphanedDirtyMarkers().length === 0;
  const checkingKey = keys.checking(key);
  const command = oneLine(check.command, 200);
  const observed = await observe(task, { key, label: `check: ${command}`, ...DEFAULT_PATIENCE }, async (tryKey) => {
    if (!task.journal.has(checkingKey)) task.note({ type: 'checking', key: checkingKey, turn, command, flushed });
    const look = await (elsewhere?.() ??
      (check.of === 'protect'
        ? unchanged(task, snapshots)
        : runCommand(shell, tryKey, check.command, task.settings.checkTimeoutS)));
    // A check that was cut off is run again, so the crash has taken nothing that the model need hear of.
    if (look.verdict === 'interrupted' && task.journal.get('checking', checkingKey)?.flushed)
      shell.commands.orphanedDirtyMarkers().forEach(removeFile);
    // Before any work there is nothing to wait for, and nor is there for a step that is long done.
    return (check.of === 'baseline' || check.of === 'tick') && look.verdict === 'not_yet'
      ? { ...look, verdict: 'fail' }
      : look;
  });
  if (isHalt(observed)) return observed;
  const { verdict, message, exitCode = null } = observed;
  const ms = Date.now() - (task.journal.get('checking', checkingKey)?.at ?? Date.now());
  const result = {
    ...check,
    passed: verdict === 'pass',
    exitCode,
    output: clip(message, check.of === 'metric' ? SAMPLE_OUTPUT : CHECK_OUTPUT),
  };
  const warning = check.of === 'baseline' && doubtOf(result, task.settings);
  // First, so that whoever sees the verdict has seen the warning.
  if (warning) task.warn(warning);
  await task.record({ type: 'check', key, turn, ...result, counts: countsIn(message), ms });
  return task.journal.get('check', key) ?? STALE;
}

async function runCommand(shell: Means['shell'], key: string, bash: string, timeoutS: number): Promise<Look> {
  try {
    return lookOf(await shell.run(key, { bash }, { timeoutS }));
  } catch (error) {
    if (error instanceof ToolError) return { verdict: 'fail', message: error.message };
    throw error;
  }
}

function doubtOf(before: CheckResult, settings: TaskSettings): string | undefined {
  const why = whyCannotRun(before);
  if (why)
    return `This check cannot run as things stand: ${before.command}\n${why}\nUnless the task is to mend that, cancel it and correct the check.`;
  // With a metric, a check is there to keep passing.
  if (before.passed && !metricOf(settings))
    return `This check already passes before any work, so it cannot show that the goal is met: ${before.command}`;
  return undefined;
}
