/** A task's status, and a list of tasks, for a person. */
import type { ListedTask, TaskStatus } from '../client.js';
import { counted, oneLine, printable } from '../protocol/text.js';
import { ago, amount, duration, STATE_COLOUR, spending, stateName } from './format.js';
import { planLines } from './lines.js';
import type { Paint } from './output.js';

function tree({ subTasks }: TaskStatus, paint: Paint): string[] {
  return subTasks
    .flatMap((sub) => [
      `${sub.id}  ${paint(STATE_COLOUR[sub.state], stateName(sub))}  ${oneLine(sub.goal, 60)}`,
      ...tree(sub, paint),
    ])
    .map((line) => `  ${line}`);
}

export function statusReport(status: TaskStatus, ui: string | undefined, paint: Paint): string {
  const { id, state, message, retryAt, turn, usage, context, workedSeconds, pool } = status;
  const retry = retryAt && `${retryAt}, in ${duration(Date.parse(retryAt) - Date.now())}`;
  const rows: [string, string | undefined | null][] = [
    ['Why', message],
    ['Next try', retry],
    ['Goal', oneLine(status.goal, 300)],
    ['Pool', pool && `${pool.name}${pool.worker ? `, on ${pool.worker}` : ''}`],
    ['Repo', pool && [pool.repo, pool.ref].filter(Boolean).join(' at ')],
    ['Workspace', status.workspace],
    ['Branch', status.branch],
    ['Sandbox', status.sandbox],
    ['Model', status.model],
    [
      'So far',
      status.seq > 0 ? `${counted(turn, 'turn')}, ${spending(usage)}, ${duration(workedSeconds * 1000)}` : undefined,
    ],
    ['Context', context.tokens > 0 ? `${amount(context.tokens)} of ${amount(context.window)} tokens` : undefined],
    ...status.doing.map((doing): [string, string] => ['Doing', doing]),
    ['UI', ui],
  ];
  return [
    `${paint('bold', id)}  ${paint(STATE_COLOUR[state], stateName(status))}`,
    ...rows.flatMap(([name, value]) =>
      value ? [`${paint('dim', name.padEnd(11))}${printable(value).replaceAll('\n', `\n${' '.repeat(11)}`)}`] : [],
    ),
    '',
    ...planLines(status.plan, { paint, cut: (text) => text }),
    ...(status.subTasks.length > 0 ? ['', 'Sub-tasks:', ...tree(status, paint)] : []),
  ].join('\n');
}

/** It may have thousands of rows, so each does as little as it can. */
export function taskTable(tasks: ListedTask[], columns: number | undefined, paint: Paint): string {
  const now = Date.now();
  const cells: [string, (task: ListedTask) => string][] = [
    ['ID', (task) => task.id],
    ['STATE', stateName],
    ['STEPS', (task) => `${task.stepsDone}/${task.steps}`],
    ['TURNS', (task) => `${task.turn}`],
    ['UPDATED', (task) => ago(now - Date.parse(task.updatedAt))],
  ];
  const table = cells.map(([title, cell]) => {
    const texts = tasks.map(cell);
    return { title, texts, width: texts.reduce((most, text) => Math.max(most, text.length), title.length) + 2 };
  });
  const header = table.map(({ title, width }) => title.padEnd(width)).join('');
  const room = columns ? Math.max(12, columns - 1 - header.length) : 80;
  const rows = tasks.map(({ state, goal }, row) => {
    let line = '';
    for (const { title, texts, width } of table) {
      const text = texts[row]?.padEnd(width) ?? '';
      line += title === 'STATE' ? paint(STATE_COLOUR[state], text) : text;
    }
    // A listed goal is one harmless line already.
    return line + (goal.length > room ? oneLine(goal, room) : goal);
  });
  return `${paint('dim', `${header}GOAL`)}\n${rows.join('\n')}`;
}
