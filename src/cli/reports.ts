/** This module formats a task's status, and a list of tasks, for a person. */

import { evidenceRows } from '../client/words/evidence.js';
import {
  ago,
  amount,
  attemptInWords,
  duration,
  indented,
  losses,
  pullInWords,
  pullName,
  STATE_COLOUR,
  spending,
  stateName,
  withLanding,
} from '../client/words/format.js';
import { fateOfItem } from '../client/words/items.js';
import type { ListedTask, RunningCommand, TaskStatus } from '../client.js';
import { runInWords } from '../protocol/report.js';
import { figure } from '../protocol/rounds.js';
import { askerIn, needYou, tallyOf } from '../protocol/tally.js';
import { clip, counted, oneLine, printable, someOf, withoutThread } from '../text/strings.js';
import { proposalLines } from './approval.js';
import { itemTable, needLines } from './item-lines.js';
import { planLines } from './lines.js';
import type { Paint } from './output.js';

function tree({ subTasks, attempts, result }: TaskStatus, paint: Paint): string[] {
  return subTasks
    .flatMap((sub) => [
      `${sub.id}  ${paint(STATE_COLOUR[sub.state], stateName(sub))}  ${attempts ? attemptInWords(sub, result?.winner) : oneLine(sub.goal, 60)}`,
      ...tree(sub, paint),
    ])
    .map((line) => `  ${line}`);
}

/** A backlog shows its items, where any other task has its plan and the tasks below it. */
function workLines(status: TaskStatus, paint: Paint, columns: number | undefined): string[] {
  const { id, items, plan, subTasks, attempts } = status;
  if (!items) {
    const below = subTasks.length > 0 ? ['', attempts ? 'Attempts:' : 'Sub-tasks:', ...tree(status, paint)] : [];
    return [...planLines(plan, { paint, cut: (text) => text }), ...below];
  }
  const needs = needLines(id, items, paint);
  // With `--split`, sub-tasks write the list and review the whole.
  const own = tree({ ...status, subTasks: subTasks.filter(({ kind }) => kind !== 'item') }, paint);
  return [
    ...itemTable(id, items, columns, paint),
    ...(own.length > 0 ? ['', 'Sub-tasks:', ...own] : []),
    ...(needs.length > 0 ? ['', ...needs] : []),
  ];
}

const BARS = '▁▂▃▄▅▆▇█';
const LATEST_ROUNDS = 5;

/** Draws a bar for each of the latest rounds that was measured, and gives the last few in figures. */
function trendOf({ trend, start, best }: NonNullable<TaskStatus['metric']>): string {
  const values = trend.flatMap(({ value }) => value ?? []);
  const scale = [...values, best, ...(trend[0]?.round === 1 ? [start] : [])];
  const low = Math.min(...scale);
  const high = Math.max(...scale);
  const bar = (value: number): string =>
    BARS[Math.round(((value - low) / (high - low || 1)) * (BARS.length - 1))] ?? '';
  const bars = trend.map(({ value }) => (value === undefined ? '·' : bar(value))).join('');
  const latest = trend
    .slice(-LATEST_ROUNDS)
    .map(
      ({ value, outcome }) =>
        `${value === undefined ? outcome.replace('_', ' ') : figure(value)}${outcome === 'kept' ? ' ★' : ''}`,
    );
  return bars && `${bars}  latest: ${latest.join(', ')}`;
}

const TAIL_LINES = 5;

export function commandInWords({ key, isJob, command, startedAt, tail }: RunningCommand): string {
  const head = `${isJob ? `${key}: ` : ''}${oneLine(command, 200)} (${duration(Date.now() - Date.parse(startedAt))})`;
  return tail ? `${head}\n${indented(tail.split('\n').slice(-TAIL_LINES).join('\n'), '│ ')}` : head;
}

/** With `showsProposal`, an action that waits for approval is shown as its diff or its command. */
export function statusReport(status: TaskStatus, ui: string | undefined, paint: Paint, showsProposal = false): string {
  const proposal = showsProposal ? status.result?.approval : undefined;
  const { id, message, retryAt, turn, usage, context, workedSeconds, pool, fallback, cacheHitRate, metric, round } =
    status;
  const retry = retryAt && `${retryAt}, in ${duration(Date.parse(retryAt) - Date.now())}`;
  const written = usage.cacheWriteTokens ? `, ${amount(usage.cacheWriteTokens)} tokens written` : '';
  const ran = status.result?.evidence?.checks.flatMap(({ command, before, after }) => (before || after ? command : []));
  const unrun = (status.checks ?? []).filter((command) => !ran?.includes(command));
  const isToldByItems = ['items_left', 'items_landed'].includes(status.reason ?? '') || askerIn(status, status.items);
  const rows: [string, string | undefined | null][] = [
    ['Why', proposal || isToldByItems ? undefined : message],
    ['Backlog', status.item && fateOfItem(status.parent ?? '', status.item)],
    ['Items', status.items && tallyOf(status.items)],
    ['Answer', status.result && clip(status.result.answer, 1000)],
    ['Changed', status.result?.changedFiles && someOf(status.result.changedFiles, 8, status.result.changedCount)],
    ['Your work', status.result && losses(status.result)],
    ...evidenceRows({
      flags: status.flags,
      evidence: status.result?.evidence,
      metric,
      proof: status.result?.proof,
    }).map(([name, text]): [string, string] => [name, text]),
    [
      'Measure',
      metric &&
        `${oneLine(metric.command, 200)}, to ${metric.goal}${metric.target === undefined ? '' : `, with a target of ${metric.target}`}`,
    ],
    ['Trend', metric && trendOf(metric)],
    ...unrun.map((command): [string, string] => {
      const run = status.atTip?.find((each) => each.command === command);
      return ['Check', `${oneLine(command, 200)}${run ? `: ${runInWords(run)} on the branch` : ''}`];
    }),
    ['Next try', retry],
    ['Goal', oneLine(withoutThread(status.goal), 300)],
    ['Pool', pool && `${pool.name}${pool.worker ? `, on ${pool.worker}` : ''}`],
    ['Repo', pool && [pool.repo, pool.ref].filter(Boolean).join(' at ')],
    ['Workspace', status.workspace],
    ['Branch', status.branch],
    ['PR', status.pullRequest && pullInWords(status.pullRequest)],
    ['Merge', status.pullRequest ? undefined : status.result?.commit?.command],
    ['Round', round?.number ? `${round.number}${round.most ? ` of ${round.most}` : ''}` : undefined],
    ['Sandbox', status.sandbox],
    ['Model', status.model],
    ['Fallback', fallback && `${fallback.model}${fallback.inUse ? ', in use' : ''}`],
    [
      'So far',
      status.seq > 0 ? `${counted(turn, 'turn')}, ${spending(usage)}, ${duration(workedSeconds * 1000)}` : undefined,
    ],
    ['Cache', cacheHitRate === undefined ? undefined : `${Math.floor(cacheHitRate * 100)}% hit rate${written}`],
    ['Context', context.tokens > 0 ? `${amount(context.tokens)} of ${amount(context.window)} tokens` : undefined],
    ...status.doing.map((doing): [string, string] => ['Doing', doing]),
    ...(status.commands ?? []).map((running): [string, string] => [
      running.isJob ? 'Job' : 'Running',
      status.items ? `${running.task}: ${commandInWords({ ...running, tail: '' })}` : commandInWords(running),
    ]),
    ['UI', ui],
  ];
  return [
    `${paint('bold', id)}  ${paint(STATE_COLOUR[withLanding(status).state], stateName(withLanding(status)))}`,
    ...rows.flatMap(([name, value]) =>
      value ? [`${paint('dim', name.padEnd(11))}${printable(value).replaceAll('\n', `\n${' '.repeat(11)}`)}`] : [],
    ),
    '',
    ...(proposal
      ? [...proposalLines(proposal, paint), `To decide: dogged approve ${id}, or dogged deny ${id} "why"`, '']
      : []),
    ...workLines(status, paint, showsProposal ? process.stdout.columns : undefined),
  ].join('\n');
}

/** The table may have thousands of rows, so each does as little work as it can. */
export function taskTable(tasks: ListedTask[], columns: number | undefined, paint: Paint): string {
  const now = Date.now();
  function column(title: string, cell: (task: ListedTask) => string): string[] {
    const texts = [title].concat(tasks.map(cell));
    const width = texts.reduce((most, text) => Math.max(most, text.length), 0) + 2;
    return texts.map((text) => text.padEnd(width));
  }
  const ids = column('ID', (task) => task.id);
  const states = column('STATE', (task) => {
    const needs = task.itemsInNeed && task.state !== 'needs_input' ? `, ${needYou(task.itemsInNeed)}` : '';
    const pull = task.pullRequest ? `, ${pullName(task.pullRequest)}` : '';
    return stateName(task) + pull + needs + (task.flagged ? `, ${counted(task.flagged, 'flag')}` : '');
  });
  const steps = column('STEPS', (task) => (task.parent ? '' : `${task.stepsDone}/${task.steps}`));
  const turns = column('TURNS', (task) => `${task.turn}`);
  const isPriced = tasks.some(({ cost }) => cost !== undefined);
  const costs = isPriced ? column('COST', ({ cost }) => (cost === undefined ? '' : `$${cost.toFixed(2)}`)) : [];
  const ages = column('UPDATED', (task) => ago(now - Date.parse(task.updatedAt)));
  const header = `${ids[0]}${states[0]}${steps[0]}${turns[0]}${costs[0] ?? ''}${ages[0]}`;
  const goalWidth = columns ? Math.max(12, columns - 1 - header.length) : 80;
  const rows = tasks.map(({ state, message, ...task }, index) => {
    const row = index + 1;
    const goal = message ? `${oneLine(task.goal, Math.max(12, goalWidth / 3))} (${message})` : task.goal;
    // A listed goal is already one line, with no control characters.
    const shown = goal.length > goalWidth ? oneLine(goal, goalWidth) : goal;
    return [
      ids[row],
      paint(STATE_COLOUR[state], states[row] ?? ''),
      steps[row],
      turns[row],
      costs[row],
      ages[row],
      shown,
    ].join('');
  });
  return `${paint('dim', `${header}GOAL`)}\n${rows.join('\n')}`;
}
