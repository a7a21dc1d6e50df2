/** One call of the latest reply, read from the journal and run. */

import { type Done, type Halt, PREVIEW, STALE } from '../protocol/halt.js';
import type { EntryOf } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import { clip } from '../text/strings.js';
import { isHalt } from '../tools/action-tool.js';
import { readCall } from '../tools/calls.js';
import { runAction } from '../tools/run.js';
import type { OpenTask } from './open-task.js';

export function act(
  task: OpenTask,
  turn: number,
  number: number,
  closing = false,
): Promise<Done<Pick<EntryOf<'action'>, 'status' | 'output'>>> {
  const key = keys.action(turn, number);
  return task.once(key, async () => {
    const action = task.journal.get('action', key) ?? (await perform(task, turn, number, closing));
    return isHalt(action) ? action : { value: { status: action.status, output: clip(action.output, PREVIEW) } };
  });
}

async function perform(
  task: OpenTask,
  turn: number,
  number: number,
  closing: boolean,
): Promise<EntryOf<'action'> | Halt> {
  const entry = turn === task.state.turn ? task.turn(turn) : undefined;
  const call = entry && readCall(task, entry, number);
  if (!entry || !call) return STALE;
  const halt = closing ? undefined : await afterEarlierChanges(task, entry, number);
  return halt ?? runAction(task, { key: keys.action(turn, number), turn, call: number }, call, closing);
}

/** Changes run concurrently, but those to one real file keep the order of the reply. */
async function afterEarlierChanges(task: OpenTask, turn: EntryOf<'turn'>, number: number): Promise<Halt | undefined> {
  const fileOf = async (each: number): Promise<string | undefined> => {
    const call = readCall(task, turn, each);
    const path = call && 'tool' in call ? call.tool.target?.(call.args) : undefined;
    return path === undefined ? undefined : task.workspace.identity(path);
  };
  const file = number > 1 ? await fileOf(number) : undefined;
  for (let earlier = number - 1; file && earlier >= 1; earlier--) {
    if (task.journal.has(keys.action(turn.turn, earlier)) || (await fileOf(earlier)) !== file) continue;
    const done = await act(task, turn.turn, earlier);
    return 'value' in done ? undefined : done;
  }
  return undefined;
}
