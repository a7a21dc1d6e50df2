/** A task's status, and a list of tasks, for a person. */
import type { TaskStatus } from '../client.js';
import { counted, oneLine, printable } from '../protocol/text.js';
import { amount, duration, STATE_COLOUR, spending, stateName } from './format.js';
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

export function taskTable(tasks: TaskStatus[], columns: number | undefined, paint: Paint): string {
  const header = ['ID', 'STATE', 'STEPS', 'TURNS', 'UPDATED'];
  const rows = tasks.map((task) => [
    task.id,
    stateName(task),
    `${task.plan.filter(({ tick }) => tick).length}/${task.plan.length}`,
    `${task.turn}`,
    `${duration(Math.max(1000, Date.now() - Date.parse(task.updatedAt))).replace(/\.\d| .*/, '')} ago`,
  ]);
  const widths = header.map(
    (title, column) => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), title.length) + 2,
  );
  const padded = (row: string[]): string[] => row.map((cell, column) => cell.padEnd(widths[column] ?? 0));
  const room = columns ? Math.max(12, columns - 1 - padded(header).join('').length) : 80;
  const lines = tasks.map((task, index) => {
    const [id, state = '', ...rest] = padded(rows[index] ?? []);
    return [id, paint(STATE_COLOUR[task.state], state), ...rest, oneLine(task.goal, room)].join('');
  });
  return [paint('dim', `${padded(header).join('')}GOAL`), ...lines].join('\n');
}
