/** This module builds a task's result from its journal, and the shortened copy that Temporal is shown. */
import { metricOf } from '../config/task-settings.js';
import { pastOf } from '../journal/past.js';
import { metricResult } from '../journal/rounds.js';
import type { StoredTask } from '../journal/task.js';
import type { Flag } from '../protocol/evidence.js';
import { flagLine, rankedFlags } from '../protocol/flags.js';
import { PREVIEW } from '../protocol/halt.js';
import { keys } from '../protocol/keys.js';
import type { Ending, TaskResult } from '../protocol/task.js';
import { withTotal } from '../protocol/usage.js';
import { clip, counted } from '../text/strings.js';
import { goalVerdicts } from '../verdict/checks.js';
import { gradeOf } from '../verdict/grade.js';
import { isDone } from '../verdict/judge.js';
import { objectionToPerson } from '../verdict/objections.js';
import { evidenceOf, standingOf } from '../verdict/standing.js';
import { survey } from '../verdict/survey.js';
import { describe } from './describe.js';
import type { OpenTask } from './open-task.js';

const PREVIEWED = 20;
const PREVIEWED_ITEMS = 100;

function whyNoMoreRounds({ state, settings }: StoredTask, reason: Ending['reason']): string {
  const { dry = 0, kept } = state.rounds ?? {};
  const { id, target } = settings;
  const short = target !== undefined ? `The target of ${target} was not reached. ` : kept ? '' : 'No round was kept. ';
  return reason === 'no_gain'
    ? `${short}There was no gain in ${counted(dry, 'round')} (--patience). To try more: dogged resume ${id}`
    : `${short}Reached the limit of ${counted(settings.rounds ?? 0, 'round')}. To go on, resume with a higher --rounds.`;
}

function messageOf(task: StoredTask, { reason, message }: Ending): string | undefined {
  if (reason === 'blocked') return task.state.proof?.gaveUp ?? message;
  if (reason === 'no_gain' || reason === 'max_rounds') return whyNoMoreRounds(task, reason);
  return reason === 'unproven' ? objectionToPerson(task, standingOf(task).objection) : message;
}

/** Looks for flags in the workspace. After a cancel it skips installed packages, so that the cancel is not delayed. */
async function surveyed({ task, tools }: OpenTask, { stoppedBy }: Ending): Promise<Flag[]> {
  const { shared } = tools.snapshots;
  if (!shared.log.start && shared.log.edits.size === 0) return [];
  const found = await shared.exclusively(() => survey(task, shared, stoppedBy !== 'cancelled')).catch(() => undefined);
  return rankedFlags(found?.flags ?? []);
}

/** Returns the latest turn's flags. If the task stopped before they were found, they are looked for here. */
async function flagsOf(open: OpenTask, ending: Ending, changed: string[] | null): Promise<Flag[]> {
  const { journal, state, settings } = open.task;
  if (journal.has(keys.stage(state.turn, 'flags'))) return rankedFlags(state.proof?.flags ?? []);
  return !changed?.length || settings.manual ? [] : surveyed(open, ending);
}

/** Returns the latest answer, and the checks and evidence that it rests on. */
export function provenBy(task: StoredTask, isAccepted: boolean): Pick<TaskResult, 'answer' | 'checks' | 'evidence'> {
  const { turn, messageTurn } = task.state;
  const reply = turn > messageTurn || isAccepted ? task.turn(turn)?.reply : undefined;
  const lastChecked = task.journal.entries.findLast((entry) => entry.type === 'check' && entry.of === 'goal');
  const checkedAt = lastChecked?.type === 'check' ? lastChecked.turn : undefined;
  return {
    answer: reply?.calls.length === 0 ? reply.text : '',
    checks: (checkedAt === undefined ? [] : goalVerdicts(task, checkedAt)).flatMap((check) =>
      check?.of === 'goal'
        ? [{ command: check.command, passed: check.passed, exitCode: check.exitCode, output: check.output }]
        : [],
    ),
    evidence: evidenceOf(task, checkedAt),
  };
}

/**
 * A ratchet's result is that of its best round.
 * Changes that dropping a round cannot take back, such as those in the home, are flagged too.
 */
async function bestOf(
  open: OpenTask,
  ending: Ending,
): Promise<Pick<TaskResult, 'answer' | 'checks' | 'evidence' | 'flags'>> {
  const { task } = open;
  const best = pastOf(task).proven ?? { answer: '', checks: [], flags: [], evidence: evidenceOf(task, undefined) };
  const all = [...best.flags, ...(await surveyed(open, ending))];
  return { ...best, flags: rankedFlags([...new Map(all.map((flag) => [flagLine(flag), flag])).values()]) };
}

export async function resultOf(
  open: OpenTask,
  ending: Ending,
  changed: string[] | null,
): Promise<Omit<TaskResult, 'changedFiles'>> {
  const { task } = open;
  const proven = metricOf(task.settings)
    ? { ...(await bestOf(open, ending)), metric: metricResult(task.state, task.settings) }
    : { ...provenBy(task, isDone(ending)), flags: await flagsOf(open, ending, changed) };
  return {
    id: task.settings.id,
    ...ending,
    message: messageOf(task, ending),
    iterations: task.state.turn,
    ...proven,
    description: describe(open, { answer: proven.answer, isAccepted: isDone(ending) }, changed),
    proof: ending.stoppedBy === 'success' && proven.evidence ? gradeOf(proven.evidence, proven.flags) : undefined,
    usage: withTotal(task.state.usage),
  };
}

/**
 * Shortens a result for Temporal.
 * The evidence is left out, since the model can reach Temporal's port and must learn nothing of a held-out check.
 */
export function preview({ evidence, description, ...result }: TaskResult): TaskResult {
  const files = result.changedFiles?.length ?? 0;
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
    changedCount: result.changedCount ?? (files > PREVIEWED ? files : undefined),
    items: result.items?.slice(0, PREVIEWED_ITEMS),
    changedFiles: result.changedFiles?.slice(0, PREVIEWED) ?? null,
    lostWork: result.lostWork && { ...result.lostWork, files: result.lostWork.files.slice(0, PREVIEWED) },
  };
}
