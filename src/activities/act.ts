/** This activity reads one tool call of the latest reply from the journal, and runs it. */

import { type Done, type Halt, isHalt, PREVIEW, STALE } from '../protocol/halt.js';
import type { EntryOf } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import { clip } from '../text/strings.js';
import { readCall } from '../tools/calls.js';
import { runAction } from '../tools/run.js';
import type { OpenTask } from './open-task.js';

export function act(
  open: OpenTask,
  turn: number,
  number: number,
  closing = false,
): Promise<Done<Pick<EntryOf<'action'>, 'status' | 'output'>>> {
  const key = keys.action(turn, number);
  return open.effects.once(key, async () => {
    const action = open.task.journal.get('action', key) ?? (await perform(open, turn, number, closing));
    return isHalt(action) ? action : { value: { status: action.status, output: clip(action.output, PREVIEW) } };
  });
}

async function perform(
  open: OpenTask,
  turn: number,
  number: number,
  closing: boolean,
): Promise<EntryOf<'action'> | Halt> {
  const { task, tools, effects } = open;
  const entry = turn === task.state.turn ? task.turn(turn) : undefined;
  const call = entry && readCall(tools, entry, number);
  if (!entry || !call) return STALE;
  const halt = closing ? undefined : await afterEarlierChanges(open, entry, number);
  const place = { key: keys.action(turn, number), turn, call: number };
  return halt ?? runAction(tools, place, call, { closing, signal: effects.signal });
}

/** File changes run concurrently, but those to the same real file keep the order that they have in the reply. */
async function afterEarlierChanges(open: OpenTask, turn: EntryOf<'turn'>, number: number): Promise<Halt | undefined> {
  const fileOf = async (each: number): Promise<string | undefined> => {
    const call = readCall(open.tools, turn, each);
    const path = call && 'tool' in call ? call.tool.target?.(call.args) : undefined;
    return path === undefined ? undefined : open.tools.workspace.identity(path);
  };
  const file = number > 1 ? await fileOf(number) : undefined;
  for (let earlier = number - 1; file && earlier >= 1; earlier--) {
    if (open.task.journal.has(keys.action(turn.turn, earlier)) || (await fileOf(earlier)) !== file) continue;
    const done = await act(open, turn.turn, earlier);
    return 'value' in done ? undefined : done;
  }
  return undefined;
}
