/** A task's result, from its journal, and as much of it as Temporal is shown. */
import type { StoredTask } from '../journal/task.js';
import type { Flag } from '../protocol/evidence.js';
import { PREVIEW } from '../protocol/halt.js';
import { keys } from '../protocol/keys.js';
import type { Ending, TaskResult } from '../protocol/task.js';
import { withTotal } from '../protocol/usage.js';
import { clip } from '../text/strings.js';
import { goalVerdicts } from '../verdict/checks.js';
import { isDone } from '../verdict/judge.js';
import { evidenceOf, objectionToPerson, standingOf } from '../verdict/standing.js';
import { survey } from '../verdict/survey.js';
import type { OpenTask } from './open-task.js';
import { MOST_FLAGS } from './prove.js';

const PREVIEWED = 20;

function messageOf(task: StoredTask, { reason, message }: Ending): string | undefined {
  if (reason === 'blocked') return task.state.proof?.gaveUp ?? message;
  return reason === 'unproven' ? objectionToPerson(task, standingOf(task).objection) : message;
}

/** Work that was stopped half way has its flags too. A cancel does not wait for a look through installed packages. */
async function flagsOf({ task, tools }: OpenTask, { stoppedBy }: Ending, changed: string[] | null): Promise<Flag[]> {
  const { journal, state, settings } = task;
  const surveyed = journal.get('flags', keys.stage(state.turn, 'flags'));
  if (surveyed || !changed?.length || settings.manual) return surveyed?.flags ?? [];
  const { shared } = tools.snapshots;
  const found = await shared.exclusively(() => survey(task, shared, stoppedBy !== 'cancelled')).catch(() => undefined);
  return found?.flags.slice(0, MOST_FLAGS) ?? [];
}

export async function resultOf(
  open: OpenTask,
  ending: Ending,
  changed: string[] | null,
): Promise<Omit<TaskResult, 'changedFiles'>> {
  const { task } = open;
  const { turn, usage, messageTurn } = task.state;
  const reply = turn > messageTurn || isDone(ending) ? task.turn(turn)?.reply : undefined;
  const lastChecked = task.journal.entries.findLast((entry) => entry.type === 'check' && entry.of === 'goal');
  const checkedAt = lastChecked?.type === 'check' ? lastChecked.turn : undefined;
  return {
    id: task.settings.id,
    ...ending,
    message: messageOf(task, ending),
    answer: reply?.calls.length === 0 ? reply.text : '',
    iterations: turn,
    checks: (checkedAt === undefined ? [] : goalVerdicts(task, checkedAt)).flatMap((check) =>
      check?.of === 'goal'
        ? [{ command: check.command, passed: check.passed, exitCode: check.exitCode, output: check.output }]
        : [],
    ),
    flags: await flagsOf(open, ending, changed),
    evidence: evidenceOf(task, checkedAt),
    usage: withTotal(usage),
  };
}

/** Without the evidence, since the model can reach Temporal's port and must learn nothing of a held-out check. */
export function preview({ evidence, ...result }: TaskResult): TaskResult {
  const checks = result.checks.map((check) => ({
    ...check,
    command: clip(check.command, PREVIEW),
    output: clip(check.output, PREVIEW),
  }));
  return {
    ...result,
    answer: clip(result.answer, 2000),
    checks,
    flags: result.flags.slice(0, PREVIEWED),
    changedFiles: result.changedFiles?.slice(0, PREVIEWED) ?? null,
    lostWork: result.lostWork && { ...result.lostWork, files: result.lostWork.files.slice(0, PREVIEWED) },
  };
}
