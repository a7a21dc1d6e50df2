/** A backlog rests while all that is left waits for a person, so that its clock stops too. */
import type { ItemRecord } from '../../journal/items.js';
import { WAIT_FOR_PERSON } from '../../journal/steering.js';
import type { StoredTask } from '../../journal/task.js';
import type { Halt } from '../../protocol/halt.js';

/** The task that waits has told the person itself, so they are not told again. */
export async function waitWith(
  task: StoredTask,
  { task: id, reason = 'question', message, approval }: Pick<ItemRecord, 'task' | 'reason' | 'message' | 'approval'>,
): Promise<Halt> {
  const why = { reason, message: `${id}: ${message}`, approval };
  if (task.state.hold?.message !== why.message) await task.record({ type: 'hold', ...why });
  return WAIT_FOR_PERSON;
}
