/** These commands delete tasks, by name or by age. */

import { counted } from '../../text/strings.js';
import { connect, findAll } from '../connect.js';
import { json, print, tell } from '../output.js';

export async function rm(ids: string[], flags: { force?: boolean }): Promise<number> {
  for (const task of await findAll(ids)) {
    await task.remove(flags);
    tell(`Removed ${task.id}.`);
  }
  return 0;
}

export async function gc(flags: {
  olderThan?: number;
  dryRun?: boolean;
  force?: boolean;
  json?: boolean;
}): Promise<number> {
  const { olderThan: olderThanS, dryRun, force } = flags;
  const ids = await connect().gc({ olderThanS, dryRun, force });
  if (flags.json) await print(json(ids));
  else for (const id of ids) await print(id);
  tell(`${dryRun ? 'Would remove' : 'Removed'} ${counted(ids.length, 'task')}.`);
  return 0;
}
