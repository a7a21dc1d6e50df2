import type { Task } from '../../client.js';
import { UsageError } from '../../protocol/errors.js';
import type { Session } from './session.js';

export interface Slash {
  help: string;
  argument?: string;
  aliases?: string[];
  /** Returns `leave` to end the session. */
  run(session: Session, argument: string): unknown;
}

export function current({ task }: Session): Task {
  if (!task) throw new UsageError('There is no task yet. Type a goal to start one, or /resume ID.');
  return task;
}
