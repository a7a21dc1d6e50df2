/** Draws the screen of `dogged top`, as rows of text. */
import { wrapTextWithAnsi } from '@earendil-works/pi-tui';
import { pullInWords, spending, verdict } from '../../client/words/format.js';
import type { ListedTask, TaskStatus } from '../../client.js';
import { tallyOf } from '../../protocol/tally.js';
import { counted, oneLine, printable } from '../../text/strings.js';
import { kindsInWords, proposalLines } from '../approval.js';
import { needLines } from '../item-lines.js';
import { planLines } from '../lines.js';
import type { Paint } from '../output.js';
import { commandInWords, taskTable } from '../reports.js';
import { cutTo } from '../terminal/screen.js';

export const isOpen = ({ state, pullRequest }: ListedTask): boolean =>
  pullRequest?.isWatched === true || ['needs_input', 'queued', 'running', 'waiting', 'interrupted'].includes(state);

/** Counts what waits for the person in a task. A backlog's items may wait while it goes on with others. */
const waitingIn = ({ state, reason, itemsInNeed }: ListedTask): number =>
  itemsInNeed || Number(state === 'needs_input' && reason !== 'paused');

/**
 * Tasks that need the person come first.
 * Within a rank they are sorted by id, so that rows do not swap places at each turn.
 * A backlog's items follow it, so that the keys work on each.
 */
export function inOrder(tasks: ListedTask[]): ListedTask[] {
  const rank = (task: ListedTask): number =>
    waitingIn(task) > 0 ? 0 : !isOpen(task) ? 3 : task.state === 'running' ? 2 : 1;
  return tasks
    .toSorted((a, b) => rank(a) - rank(b) || (a.id < b.id ? -1 : 1))
    .flatMap((task) => [task, ...(task.items ?? [])]);
}

export interface Board {
  tasks: ListedTask[];
  chosen: string | undefined;
  /** The status of the chosen task. */
  status: TaskStatus | undefined;
  /** What the last key did, or what is being asked. */
  note: string;
}

function detailsOf(status: TaskStatus, paint: Paint): string[] {
  const { id, model, usage, result, message, doing, items, commands = [] } = status;
  const now = result?.approval
    ? proposalLines(result.approval, paint)
    : result
      ? [verdict(result), printable(result.answer.slice(0, 2000))]
      : [printable(message ?? ''), ...(commands.length > 0 && !items ? [] : doing.map((each) => oneLine(each, 300)))];
  return [
    `${paint('bold', id)}  ${paint('dim', `${oneLine(model, 60)} · ${spending(usage)} · ${oneLine(status.workspace, 200)}`)}`,
    ...(items && !result ? [`${tallyOf(items)}.`] : []),
    ...now,
    ...(status.pullRequest ? [pullInWords(status.pullRequest)] : []),
    ...(items ? needLines(id, items, paint) : commands.map(commandInWords)),
    ...(status.plan.length > 1 ? planLines(status.plan, { paint, cut: (text) => text }) : []),
  ].filter(Boolean);
}

function keysFor(status: TaskStatus | undefined): string[] {
  const proposal = status?.result?.approval;
  const always = proposal?.kinds.length ? ` · a always allow ${kindsInWords(proposal)}` : '';
  const deciding = status?.reason === 'approval' ? [`y approve · n deny${always}`] : [];
  const canResume = status?.stoppedBy && status.reason !== 'approval' && status.reason !== 'question';
  return [...deciding, `↑↓ choose · Enter attach · s say · p ${canResume ? 'resume' : 'pause'} · c cancel · q quit`];
}

export function boardRows(
  { tasks, chosen, status, note }: Board,
  width: number,
  height: number,
  paint: Paint,
): string[] {
  const started = tasks.filter(({ parent }) => !parent);
  const waiting = started.reduce((sum, task) => sum + waitingIn(task), 0);
  const title = `${paint('bold', 'dogged')}  ${counted(started.filter(isOpen).length, 'open task')}${waiting ? paint('yellow', `, ${waiting} waiting for you`) : ''}`;
  const footer = [note, ...keysFor(status).map((keys) => paint('dim', keys))];

  const listHeight = Math.max(1, Math.floor((height - footer.length - 3) / 2));
  const from = Math.max(
    0,
    Math.min(tasks.findIndex(({ id }) => id === chosen) - Math.floor(listHeight / 2), tasks.length - listHeight),
  );
  const shown = tasks.slice(from, from + listHeight);
  const [header = '', ...rows] = taskTable(shown, width - 1, paint).split('\n');
  const marked = rows.map((row, index) => `${shown[index]?.id === chosen ? paint('cyan', '▸') : ' '} ${row}`);
  const list = [
    title,
    ...(tasks.length > 0 ? [`  ${header}`, ...marked] : ['', 'Start one with: dogged run -d "a goal"']),
    '',
  ];

  const detailsHeight = Math.max(1, height - list.length - footer.length);
  const details = status
    ? detailsOf(status, paint).flatMap((text) => wrapTextWithAnsi(text.replaceAll('\t', '    '), width))
    : [];
  const more = paint('yellow', `… ${counted(details.length - detailsHeight + 1, 'more line')}. Enter shows all.`);
  const fitted =
    details.length > detailsHeight
      ? [...details.slice(0, detailsHeight - 1), more]
      : [...details, ...Array<string>(detailsHeight - details.length).fill('')];
  return [...list, ...fitted, ...footer].slice(-height).map((row) => cutTo(row, width));
}
