import type { TaskStatus } from '../../client.js';
import { messageOf } from '../../protocol/errors.js';
import { asListed, type Dated, newestFirst } from '../../protocol/listed.js';
import { connect, tendEngine } from '../connect.js';
import { isTerminal, painter, print, printJsonArray, tell } from '../output.js';
import { taskTable } from '../reports.js';

export async function list({ json, limit }: { json?: boolean; limit?: number }): Promise<number> {
  const dogged = connect();
  const warn = (id: string, error: unknown): void => tell(`Warning: cannot read task ${id}: ${messageOf(error)}`);

  async function withPools<Row extends Dated>(own: Row[], rowOf: (status: TaskStatus) => Row): Promise<Row[]> {
    const pooled = await dogged.listPools().catch((error) => {
      if (own.length === 0) throw error;
      tell(`Warning: no pool's tasks are listed. ${messageOf(error)}`);
      return [];
    });
    const others = pooled.filter(({ id }) => !own.some((task) => task.id === id)).map(rowOf);
    return own.concat(others).sort(newestFirst).slice(0, limit);
  }

  if (json) {
    await printJsonArray(await withPools(dogged.list(warn, limit), (status) => status));
  } else {
    const tasks = await withPools(dogged.overview(warn), asListed);
    const width = isTerminal(process.stdout) ? process.stdout.columns : undefined;
    if (tasks.length === 0) tell('There are no tasks. Start one with: dogged run "a goal"');
    else await print(taskTable(tasks, width, painter(process.stdout)));
  }
  await tendEngine(dogged);
  return 0;
}
