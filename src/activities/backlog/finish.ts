/** Ends a backlog: its open items are stopped, and its result sums up the rest. */
import { itemsIn, rowOf } from '../../journal/backlog.js';
import type { StoredTask } from '../../journal/task.js';
import { isDiskFull } from '../../os/files.js';
import { messageOf } from '../../protocol/errors.js';
import { type Evidence, Grade } from '../../protocol/evidence.js';
import { rankedFlags } from '../../protocol/flags.js';
import type { ItemRow } from '../../protocol/items.js';
import { tallyOf } from '../../protocol/tally.js';
import type { Ending, TaskResult } from '../../protocol/task.js';
import { withTotal } from '../../protocol/usage.js';
import { discardCopy } from '../../tools/shell/copy.js';
import { changedBetween, resetTo } from '../../workspace/checkout/merge.js';
import { recordOf } from '../../workspace/checkout/record.js';
import { listed } from '../../workspace/outcome.js';
import { asName } from '../../workspace/place.js';
import { pushed } from '../land.js';
import type { OpenTask } from '../open-task.js';
import { fromWorkspace } from './dependencies.js';
import { finishLanding, publishTip, retire } from './land.js';
import { journalItems } from './news.js';
import { takeStock, whenIdle } from './next.js';
import { isSplitting } from './own-task.js';
import { crewOf } from './pool/crew.js';
import { splitEnding } from './split.js';
import { asResult, branchOfBacklog, outcomeAtTip } from './tip.js';

/**
 * Says whether the ending that the workflow chose still holds, and if so makes it final.
 * The lock keeps an order from coming between the two.
 */
export function confirmBacklogEnding(open: OpenTask, asked: Ending): Promise<boolean> {
  const { task, tools } = open;
  return task.folder.exclusively(async () => {
    const list = await takeStock(open);
    if (asked.reason === 'setup_failed') return true;
    const { spent, limits } = tools.family.budgetOf(task);
    // The workflow's timer may fire a moment before the journal has counted the time.
    if (asked.reason === 'max_time') return spent.seconds + 1 >= (limits.seconds ?? Infinity);
    const idle = isSplitting(task) ? splitEnding(open) : 'fault' in list ? undefined : whenIdle(open, list);
    const holds = idle !== undefined && 'reason' in idle && idle.reason === asked.reason;
    if (holds) task.folder.requestStop(idle);
    return holds;
  });
}

function summaryOf(rows: ItemRow[]): string {
  const unproved = rows.filter(({ state, proof }) => state === 'landed' && !proof).length;
  const caveat = unproved > 0 ? ` With no check of its own and no review: ${unproved}.` : '';
  return `${tallyOf(rows)}.${caveat}`;
}

function evidenceOf(task: StoredTask): Evidence {
  const { atStart, tip } = itemsIn(task);
  const checks = task.settings.checks.map((command) => {
    const [before, after] = [atStart.get(task.mask.text(command)), outcomeAtTip(task, command)].map(
      (outcome) => outcome && { passed: outcome.passed, counts: outcome.counts },
    );
    return { command, before: task.settings.precheck ? before : undefined, after };
  });
  return {
    checks,
    holdout: tip?.heldOut === undefined ? undefined : { passed: tip.heldOut, tries: 1 },
    review: task.state.proof?.review,
    steps: [],
  };
}

/** The whole is as strong as its weakest item. One with no proof of its own has at least passed the backlog's checks. */
function gradeOf(rows: ItemRow[], hasChecks: boolean): Grade | undefined {
  const grades = rows.map(({ proof }) => proof ?? (hasChecks ? 'checked' : undefined));
  return grades.includes(undefined) ? undefined : Grade.options.findLast((grade) => grades.includes(grade));
}

/** What has landed is in the journal and in git, so a failure here must not keep the backlog from ending. */
async function deliver(task: StoredTask): Promise<Pick<TaskResult, 'commit' | 'changedFiles' | 'changedCount'>> {
  try {
    await finishLanding(task);
    const own = branchOfBacklog(task);
    const commit = await publishTip(task);
    if (task.state.tip) await resetTo(own, task.state.tip);
    const names = commit ? await changedBetween(own.ours, recordOf(own.checkout).start, commit.id) : [];
    const files = names.map((name) => ({ name: asName(fromWorkspace(task.settings, name)) }));
    return { commit, ...listed({}, files) };
  } catch (error) {
    if (isDiskFull(error)) throw error;
    task.warn(`The branch could not be brought up to date: ${messageOf(error)}`);
    return { changedFiles: null };
  }
}

export async function finishBacklog(open: OpenTask, ending: Ending): Promise<void> {
  const { task, tools, effects } = open;
  const crew = crewOf(open);
  const { id, checks } = task.settings;
  await Promise.all([effects.abort(), tools.commands.stopAll()]);
  // An item that the person has just followed up becomes one of the children here, and so is stopped too.
  await journalItems(task, crew, true);
  const stillOpen = Object.values(task.state.children).filter(
    (each) => !['ended', 'removed'].includes(crew.look(each).is),
  );
  await Promise.all([...stillOpen.map((each) => crew.stop(each)), discardCopy(task.folder.path)]);
  const delivered = await deliver(task);
  await journalItems(task, crew, true);
  const { all, landed } = itemsIn(task);
  // A crash may have come between a landing and the clearing away.
  for (const row of landed) await retire(task, crew, row);
  const rows = [...all.values()].map((record) => rowOf(record, true));
  await task.record({
    type: 'result',
    id,
    ...ending,
    message:
      [ending.message, ending.stoppedBy !== 'cancelled' && rows.length > 0 && summaryOf(rows)]
        .filter(Boolean)
        .join('\n') || undefined,
    answer: '',
    iterations: rows.reduce((sum, { turns = 0 }) => sum + turns, 0),
    checks: checks.flatMap((command) => outcomeAtTip(task, command) ?? []).map(asResult),
    ...delivered,
    commit: await pushed(open, delivered.commit),
    proof: ending.stoppedBy === 'success' ? gradeOf(rows, checks.length > 0) : undefined,
    flags: rankedFlags(landed.flatMap(({ flags = [] }) => flags)),
    evidence: evidenceOf(task),
    items: rows.map(({ id, state }) => ({ id, state })),
    usage: withTotal(tools.family.spentBy(id).usage),
  });
}
