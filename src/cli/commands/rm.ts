import { connect } from '../connect.js';
import { tell } from '../output.js';

export async function rm(ids: string[], flags: { force?: boolean }): Promise<number> {
  const dogged = connect();
  // All are found first, so that a mistyped id removes nothing.
  const tasks = new Map((await Promise.all(ids.map((id) => dogged.find(id)))).map((task) => [task.id, task]));
  for (const task of tasks.values()) {
    await task.remove(flags);
    tell(`Removed ${task.id}.`);
  }
  return 0;
}
