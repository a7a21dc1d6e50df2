import { messageOf } from '../../protocol/errors.js';
import { connect, tendEngine } from '../connect.js';
import { isTerminal, painter, print, tell } from '../output.js';
import { taskTable } from '../reports.js';
import { inOrder, isOpen } from '../top/board.js';
import { Top } from '../top/top.js';
import { watch } from '../watch.js';

export async function top(): Promise<number> {
  // Progress is dropped, since it would garble the screen.
  const dogged = connect(() => {});
  await tendEngine(dogged);
  if (![process.stdout, process.stderr].every(isTerminal) || !process.stdin.isTTY) {
    const tasks = inOrder(dogged.overview().filter(isOpen));
    if (tasks.length === 0) tell('There are no open tasks.');
    else await print(taskTable(tasks, undefined, painter(process.stdout)));
    return 0;
  }

  // Ctrl-C leaves a task that is attached, and comes back here.
  let interrupt = new AbortController();
  process.on('SIGINT', () => interrupt.abort()).on('SIGTERM', () => process.exit(143));
  const screen = new Top(dogged);
  for (let id = await screen.show(interrupt.signal); id; id = await screen.show(interrupt.signal)) {
    await dogged
      .find(id)
      .then((task) => watch(task, { owned: false, interrupt: interrupt.signal }))
      .catch((error) => tell(messageOf(error)));
    interrupt = new AbortController();
  }
  return 0;
}
