import { messageOf } from '../../protocol/errors.js';
import { connect, tendEngine } from '../connect.js';
import { isTerminal, painter, print, printJsonArray, tell } from '../output.js';
import { taskTable } from '../reports.js';

export async function list(flags: { json?: boolean; limit?: number }): Promise<number> {
  const dogged = connect();
  const own = dogged.list((id, error) => tell(`Warning: cannot read task ${id}: ${messageOf(error)}`));
  const ids = new Set(own.map(({ id }) => id));
  const pooled = await dogged.listPools().catch((error) => {
    if (own.length === 0) throw error;
    tell(`Warning: no pool's tasks are listed. ${messageOf(error)}`);
    return [];
  });
  const tasks = [...own, ...pooled.filter(({ id }) => !ids.has(id))]
    .sort((a, b) => b.updatedAt.localeCompare(a.updatedAt))
    .slice(0, flags.limit);
  const width = isTerminal(process.stdout) ? process.stdout.columns : undefined;
  if (flags.json) await printJsonArray(tasks);
  else if (tasks.length === 0) tell('There are no tasks. Start one with: dogged run "a goal"');
  else await print(taskTable(tasks, width, painter(process.stdout)));
  await tendEngine(dogged);
  return 0;
}
