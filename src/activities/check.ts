/** Checks. The command comes from the task's own folder, so a reference from Temporal can run nothing else. */
import { join } from 'node:path';
import { hashFile } from '../os/hash.js';
import type { EntryOf } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import type { CheckResult } from '../protocol/task.js';
import { clip, oneLine } from '../protocol/text.js';
import type { CheckRef } from '../protocol/workflow.js';
import { ToolError } from '../tools/tool.js';
import { readCall } from './calls.js';
import type { OpenTask } from './open-task.js';
import { endingOf } from './steering.js';
import { type Done, PREVIEW, STALE } from './step.js';

const CHECK_OUTPUT = 12_000;
/** A check that keeps killing its supervisor would otherwise run for ever. */
const MAX_TRIES = 20;

type Check = Pick<EntryOf<'check'>, 'of' | 'command' | 'step'>;
type Verdict = Omit<CheckResult, 'command'>;

/** Protected files come last, since a check could change them. */
export function goalChecks({ settings }: OpenTask): Check[] {
  const checks = settings.checks.map((command): Check => ({ of: 'goal', command }));
  const protects = Object.keys(settings.protect).length > 0;
  return protects ? [...checks, { of: 'protect', command: 'protected files are unchanged' }] : checks;
}

/** What the journal holds for each check of the goal, at a turn. */
export function goalVerdicts(task: OpenTask, turn: number): (EntryOf<'check'> | undefined)[] {
  return goalChecks(task).map((_, index) => task.journal.get('check', keys.goalCheck(turn, index + 1)));
}

function find(task: OpenTask, ref: CheckRef): Check | undefined {
  if ('check' in ref) {
    const check = goalChecks(task)[ref.check - 1];
    return check && ref.turn === 0 ? { ...check, of: 'baseline' } : check;
  }
  const turn = task.turn(ref.turn);
  const call = turn && !task.journal.has(keys.action(ref.turn, ref.call)) ? readCall(task, turn, ref.call) : undefined;
  const number = call && 'tool' in call ? call.tool.checksStep?.(call.args) : undefined;
  const step = task.state.plan[(number ?? 0) - 1];
  return step?.check && !step.tick ? { of: 'step', command: step.check, step: number } : undefined;
}

export function check(task: OpenTask, ref: CheckRef): Promise<Done<{ passed: boolean; output: string }>> {
  const key = 'check' in ref ? keys.goalCheck(ref.turn, ref.check) : keys.stepCheck(ref.turn, ref.call);
  return task.once(key, async () => {
    const wanted = task.journal.has(key) ? undefined : find(task, ref);
    if (wanted) {
      if (ref.turn !== task.state.turn && (ref.turn !== 0 || task.state.turn > 1)) return STALE;
      const ending = endingOf(task);
      if (ending) return ending;
      const began = Date.now();
      task.note({ type: 'checking', turn: ref.turn, command: oneLine(wanted.command, 200) });
      const verdict = wanted.of === 'protect' ? await unchanged(task) : await runCommand(task, key, wanted.command);
      if (!verdict) return endingOf(task) ?? STALE;
      await task.record({ type: 'check', key, turn: ref.turn, ...wanted, ...verdict, ms: Date.now() - began });
      if (wanted.of === 'baseline' && verdict.passed) {
        task.warn(
          `This check already passes before any work, so it cannot show that the goal is met: ${wanted.command}`,
        );
      }
    }
    const done = task.journal.get('check', key);
    return {
      value: { passed: done?.passed ?? false, output: done ? clip(done.output, PREVIEW) : 'Nothing to check.' },
    };
  });
}

/** Unlike an action, a check that a crash interrupted is simply run again. Gives nothing if the task was stopped. */
async function runCommand(task: OpenTask, key: string, command: string): Promise<Verdict | undefined> {
  try {
    for (let attempt = 1; ; attempt++) {
      const { status, output, exitCode } = await task.shell.run(
        `${key}.${attempt}`,
        { bash: command },
        task.settings.checkTimeoutS,
      );
      if (status === 'cancelled') return undefined;
      if (status !== 'unknown' || attempt === MAX_TRIES)
        return { passed: status === 'success', exitCode, output: clip(output, CHECK_OUTPUT) };
    }
  } catch (error) {
    if (error instanceof ToolError) return { passed: false, exitCode: null, output: error.message };
    throw error;
  }
}

async function unchanged({ settings }: OpenTask): Promise<Verdict> {
  const changed: string[] = [];
  for (const [path, hash] of Object.entries(settings.protect)) {
    if ((await hashFile(join(settings.workspace, path))) !== hash) changed.push(path);
  }
  const output =
    changed.length > 0 ? `These were changed or removed. Put them back as they were:\n${changed.join('\n')}` : '';
  return { passed: changed.length === 0, exitCode: null, output: clip(output, CHECK_OUTPUT) };
}
