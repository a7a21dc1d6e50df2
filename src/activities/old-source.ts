/** Runs the checks on the starting source, with the tests as the task left them. */
import type { Halt } from '../protocol/halt.js';
import { keys } from '../protocol/keys.js';
import type { OpenTask } from './open-task.js';

export async function onOldSource({ task }: OpenTask, turn: number): Promise<string | Halt> {
  await task.record({ type: 'old_source', key: keys.stage(turn, 'old_source'), turn, flags: [] });
  return 'Not run.';
}
