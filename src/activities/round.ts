/** These activities begin and end a round. */
import { tellTheModel } from '../agent/news.js';
import { notesOf, roundInWords, roundsFile } from '../agent/round-notes.js';
import { metricOf } from '../config/task-settings.js';
import { pastOf } from '../journal/past.js';
import { roundsSoFar } from '../journal/rounds.js';
import { endingOf, loadSettings, mustHalt, readInbox } from '../journal/steering.js';
import { isDiskFull } from '../os/files.js';
import { messageOf } from '../protocol/errors.js';
import { flagLine } from '../protocol/flags.js';
import { type Done, PREVIEW, STALE } from '../protocol/halt.js';
import { keys } from '../protocol/keys.js';
import { MAX_TITLE } from '../protocol/plan.js';
import type { RoundOutcome } from '../protocol/rounds.js';
import type { Ending } from '../protocol/task.js';
import { clip, oneLine } from '../text/strings.js';
import { BuiltTrees } from '../tools/shell/built-trees.js';
import { endsRound, isDone } from '../verdict/judge.js';
import { standingOf } from '../verdict/standing.js';
import { mergeForRound } from './checkout.js';
import { loopEnding } from './ending.js';
import type { OpenTask } from './open-task.js';
import { whyNotMergeable } from './ratchet/origin.js';
import { settleRound } from './ratchet/settle.js';
import { provenBy } from './result.js';

/** All the work between rounds shares this key, so that no two parts of it overlap. */
export const ROUND = 'round';
const ROUNDS_ON_FILE = 1000;

type Verdict = { outcome: RoundOutcome; why: string; doubtsBest?: boolean };

const FAILURES: Partial<Record<Ending['reason'], string>> = {
  stuck: 'it went in circles',
  checks_failing: 'a check fails',
  steps_open: 'it left steps open',
  unfinished: 'it gave no answer',
  protected_changed: 'it changed protected files',
};

async function verdictOf(open: OpenTask, ending: Ending): Promise<Verdict> {
  const { task } = open;
  const measured = task.journal.get('measured', keys.stage(task.state.turn, 'measure'))?.why ?? '';
  const unmergeable = isDone(ending) && (await whyNotMergeable(open));
  // The next round then starts from the person's edits, and can make its change on top of them.
  if (unmergeable) return { outcome: 'failed', why: unmergeable, doubtsBest: true };
  if (isDone(ending)) return { outcome: 'kept', why: measured };
  if (ending.reason !== 'unproven') return { outcome: 'failed', why: FAILURES[ending.reason] ?? ending.reason };
  const { objection } = standingOf(task);
  const flags = task.state.proof?.flags ?? [];
  if (objection === 'measure') return { outcome: 'no_gain', why: measured };
  const flag = flags.find(({ kind }) => kind === 'metric_changed') ?? flags[0];
  const why = {
    delivery: 'the checks fail on what would be delivered',
    clean_room: 'the checks fail once the changes to what they rest on are undone',
    holdout: 'the held-out check fails',
    review: task.state.proof?.review?.verdict === 'none' ? 'the reviewer gave no verdict' : 'the reviewer refused it',
  }[objection as string];
  return { outcome: 'unproven', why: why ?? (flag ? flagLine(flag) : 'it is not proven') };
}

async function record({ task, tools }: OpenTask, round: number, { outcome, why, doubtsBest }: Verdict): Promise<void> {
  const notes = notesOf(task, await tools.snapshots.changedInRound(), outcome === 'failed' || outcome === 'stopped');
  const measure = task.journal.get('measured', keys.stage(task.state.turn, 'measure'))?.measure;
  const proven = outcome === 'kept' ? { ...provenBy(task, true), flags: task.state.proof?.flags ?? [] } : undefined;
  const isInRound = task.state.turn > (task.state.rounds?.from ?? 0);
  await task.record({
    type: 'round',
    round,
    outcome,
    dropped: outcome !== 'kept' && metricOf(task.settings) !== undefined,
    why: oneLine(why, 400),
    measure: isInRound ? measure : undefined,
    doubtsBest,
    notes,
    proven,
  });
}

/** `close` calls this, so that a ratchet's workspace ends at its best state, whatever stopped the task. */
export async function abandonRound(open: OpenTask, { reason }: Ending): Promise<void> {
  const { ratchet, isBetween, number = 0 } = roundsSoFar(open.task.state, open.task.settings) ?? {};
  if (!ratchet) return;
  if (!isBetween) await record(open, number, { outcome: 'stopped', why: `the task was stopped (${reason})` });
  await settleRound(open).catch((error) => {
    // A file that cannot be written must not keep a task from ending.
    if (isDiskFull(error)) throw error;
    const state =
      open.task.state.rounds?.outcome === 'kept'
        ? 'is kept, but not yet delivered'
        : 'was not kept, but its work is still in the files';
    open.task.warn(`Round ${number} ${state}: ${messageOf(error)}. A resume tries again.`);
  });
  // A resume builds the best tree again, but the starting one cannot be had in any other way.
  const { start, best, kept, isSettled } = open.task.state.rounds ?? {};
  const trees = new BuiltTrees(open.task, open.effects.signal);
  await trees.keepOnly(kept ? start?.built : undefined, isSettled ? undefined : best?.built);
}

export function endRound(open: OpenTask, round: number): Promise<Done<string>> {
  const { task, tools, effects } = open;
  return effects.once(ROUND, async () => {
    const rounds = roundsSoFar(task.state, task.settings);
    const stop = endingOf(task);
    if (stop || rounds?.number !== round) return stop ?? STALE;
    if (!rounds.isBetween) {
      if (!endsRound(loopEnding(task), rounds)) return STALE;
      // As at a task's end, a new message or other news for the model voids its answer.
      await tools.snapshots.flush();
      await tellTheModel(tools);
      await loadSettings(task);
      await readInbox(task);
      const ending = loopEnding(task);
      if (!ending) return { value: 'The round goes on.' };
      await record(open, round, await verdictOf(open, ending));
    }
    const { outcome, why } = task.journal.last('round') ?? {};
    return { value: clip(`${outcome}: ${why}`, PREVIEW) };
  });
}

export function beginRound(open: OpenTask, round: number): Promise<Done<string>> {
  const { task, tools, effects } = open;
  return effects.once(ROUND, async () => {
    const rounds = roundsSoFar(task.state, task.settings);
    const stop = endingOf(task);
    if (stop) return stop;
    // A crash may have come between the round's start and its merge.
    if (rounds?.number === round) return mergeForRound(open).then(() => ({ value: '' }));
    if (!rounds?.isBetween || rounds.number !== round - 1 || rounds.ratchet?.isMeasured === false) return STALE;
    await settleRound(open);
    // A pause also takes effect here, while the workspace is at its best state.
    const halt = await mustHalt(task);
    if (halt) return halt;
    await tools.snapshots.markRound();
    const notes = round > 1 ? pastOf(task).rounds.slice(-ROUNDS_ON_FILE).map(roundInWords) : [];
    // The file is only a copy of the journal's notes, so a failure to write it, as in a read-only workspace, is
    // ignored.
    if (round > 1) await tools.workspace.keep(roundsFile(task), `${notes.join('\n\n')}\n`).catch(() => {});
    await task.record({
      type: 'round_started',
      round,
      fresh: round > 1,
      title: oneLine(task.settings.goal, MAX_TITLE),
    });
    await mergeForRound(open);
    return { value: '' };
  });
}
