/** An action that a person runs by hand is a task of two turns: the call, and then its result as the answer. */

import type { TaskSettings } from '../config/task-settings.js';
import type { StoredTask } from '../journal/task.js';
import type { Reply } from '../protocol/conversation.js';
import { failed, type Halt } from '../protocol/halt.js';
import { keys } from '../protocol/keys.js';
import { NO_USAGE } from '../protocol/usage.js';
import { asFields, parseJson } from '../text/json.js';

type Manual = NonNullable<TaskSettings['manual']>;

const callWith = ({ action }: Manual, inputs: object): Reply['calls'] => [
  { id: '', name: action, arguments: JSON.stringify(inputs) },
];

/** The model supplies only what the person left out. */
export function withGivenInputs(reply: Reply, manual: Manual): Reply {
  const supplied = parseJson(reply.calls.find(({ name }) => name === manual.action)?.arguments ?? '');
  return { ...reply, calls: callWith(manual, { ...asFields(supplied), ...manual.inputs }) };
}

/** Takes a turn that needs no model. */
export async function manualTurn(task: StoredTask, turn: number, manual: Manual): Promise<Halt | undefined> {
  const action = task.journal.get('action', keys.action(1, 1));
  if (turn > 1 && action?.status !== 'success')
    return failed('action_failed', action?.output ?? 'The action has no result.');
  const { value, output = '' } = action ?? {};
  const answer = value === undefined ? output : typeof value === 'string' ? value : JSON.stringify(value);
  const reply = turn === 1 ? { text: '', calls: callWith(manual, manual.inputs) } : { text: answer, calls: [] };
  return turnWithoutModel(task, turn, reply);
}

export async function turnWithoutModel(task: StoredTask, turn: number, reply: Reply): Promise<undefined> {
  await task.record({
    type: 'turn',
    key: keys.turn(turn),
    turn,
    reply,
    usage: NO_USAGE,
    context: { tokens: 0, bytes: 0, messages: 0, cut: false },
    ms: 0,
  });
  return undefined;
}
